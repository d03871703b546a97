// Keeping the best hits of one query.
#pragma once

#include <vector>

#include "common/memory.h"

namespace hashweave {

// Distance above row, so that hits sort as the results do.
using Hit = uint64_t;

inline Hit make_hit(uint32_t distance, size_t row) { return uint64_t{distance} << 32 | row; }
inline uint32_t distance_of(Hit hit) { return hit >> 32; }
inline uint32_t row_of(Hit hit) { return uint32_t(hit); }

// What a query asks for: the `k` nearest rows among those within `radius`.
struct Goal {
    static constexpr size_t kAll = SIZE_MAX;
    size_t k;
    uint32_t radius;
};

// Distances are small integers, so a histogram takes the place of a heap. Rows at one distance must
// be offered in rising order; the first to come then win ties, with no comparison of rows.
class Collector {
  public:
    Collector(Goal goal, HitAllowance& allowance)
        : k_(goal.k), limit_(goal.radius + 1), counts_(limit_), allowance_(&allowance) {}

    // Only a distance below this can still be among the results.
    uint32_t limit() const { return limit_; }
    Goal goal() const { return {k_, uint32_t(counts_.size() - 1)}; }
    bool is_full() const { return limit_ < counts_.size(); }

    void offer(uint32_t distance, size_t row) {
        if (distance >= limit_) return;
        if (hits_.size() == hits_.capacity()) make_room();
        hits_.push_back(make_hit(distance, row));
        ++counts_[distance];
        for (++n_below_limit_; n_below_limit_ >= k_;) n_below_limit_ -= counts_[--limit_];
    }

    void offer(const std::vector<Hit>& hits) {
        for (const Hit hit : hits) offer(distance_of(hit), row_of(hit));
    }

    // For a search by radius, the results in the order offered.
    const std::vector<Hit>& unsorted() const { return hits_; }

    // Put the results in `sorted`. The collector is then spent.
    void finish(std::vector<Hit>& sorted);

  private:
    void make_room();

    size_t k_;
    size_t n_below_limit_ = 0;
    uint32_t limit_;
    std::vector<uint32_t> counts_;
    std::vector<Hit> hits_;
    HitAllowance* allowance_;
};

}  // namespace hashweave
