// Keeping the rows with the highest real scores.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "common/memory.h"
#include "hamming/kernels/kernel.h"

namespace hashweave {

// A score above a row, turned so that lower is better and the lower row wins a tie.
using Rank = uint64_t;

inline uint32_t turned(uint32_t bits) { return bits ^ (((bits >> 31) - 1) >> 1); }

inline Rank make_rank(float score, uint32_t row) {
    uint32_t bits;
    score += 0.0f;  // makes -0 the same as 0
    std::memcpy(&bits, &score, 4);
    return uint64_t{turned(bits)} << 32 | row;
}

inline float score_of(Rank rank) {
    const uint32_t bits = turned(rank >> 32);
    float score;
    std::memcpy(&score, &bits, 4);
    return score;
}

// Move the best `k` of `count` different ranks to the front, with the worst of them last.
void select_best(Rank* ranks, size_t count, size_t k);

// Write the best `k` in order.
void write_best(std::vector<Rank>& ranks, size_t k, int64_t* rows, float* scores);

// `k` rows for each query, best first.
struct Ranked {
    size_t k;
    Buffer<int64_t> rows;
    Buffer<float> scores;

    static Ranked with_room(size_t n_queries, size_t k);
};

// The best of the rows offered, whatever their order. Rows pile up and are then cut back all at
// once, which takes far fewer branches than a heap.
class Shortlist {
  public:
    // The best `k` are kept, and any within `margin` of the k-th, up to `most` in all.
    struct Rule {
        size_t k, most;
        float margin;
    };

    explicit Shortlist(Rule rule) : rule_(rule), due_(2 * rule.k) {}

    // A list that keeps every row from this score up.
    static Shortlist of_all_from(float floor) {
        Shortlist list({SIZE_MAX / 2, SIZE_MAX / 2, 0});
        list.floor_ = floor;
        return list;
    }

    Rule rule() const { return rule_; }

    // Only a score that reaches this can still be among the best.
    float floor() const { return floor_; }

    // The k-th best score, once the list is finished.
    float kth() const { return kth_; }

    // Take the rows of a column that passed and that the plane `kept` has. `row_of` takes a bit.
    template <class RowOf>
    void offer(Weighed& weighed, const uint64_t* kept, const RowOf& row_of) {
        if (ranks_.empty() && rule_.k <= kGroupRows) raise_floor(weighed, kept);
        uint32_t words = 0;
        for (size_t word = 0; word < kColumnWords; ++word) {
            words |= uint32_t{(weighed.passed[word] & kept[word]) != 0} << word;
        }
        if (!words) return;
        Rank fresh[kColumnRows], *next = fresh;
        for (; words; words &= words - 1) {
            const uint32_t word = lowest_bit(words);
            for (uint64_t bits = weighed.passed[word] & kept[word]; bits; bits &= bits - 1) {
                const uint32_t bit = 64 * word + lowest_bit(bits);
                const uint32_t place = bit % kGroups * kGroupRows + bit / kGroups;
                *next++ = make_rank(weighed.scores[place], row_of(bit));
            }
        }
        if (ranks_.empty()) ranks_.reserve(kFirstRoom);
        ranks_.insert(ranks_.end(), fresh, next);
        if (ranks_.size() >= due_) cut();
    }

    // Take the rows of a list with the same rule that was offered other rows.
    void merge(const Shortlist& other);

    // The rows kept, in no order. Throws Refused if fewer than `k` were offered.
    std::vector<Rank>& finish();

    // Likewise, where fewer may have been offered.
    std::vector<Rank>& finish_short();

  private:
    static constexpr size_t kFirstRoom = 120;  // the most that glibc serves from its quick lists

    void raise_floor(Weighed& weighed, const uint64_t* kept);
    void cut();

    Rule rule_;
    size_t due_;
    float floor_ = std::numeric_limits<float>::lowest(), kth_ = floor_;
    std::vector<Rank> ranks_;
};

}  // namespace hashweave
