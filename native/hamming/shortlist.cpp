#include "hamming/shortlist.h"

#include "hamming/store.h"

namespace hashweave {

// Quickselect with no branch on the data. The library's takes over if the pivots keep failing.
void select_best(Rank* ranks, size_t count, size_t k) {
    Rank *low = ranks, *high = ranks + count, *const wanted = ranks + k - 1;
    for (uint32_t tries = 3 * bit_width(count); high - low > 3 && tries; --tries) {
        // Of three ranks, the pivot is the one likeliest to land just beyond the wanted place.
        const size_t size = high - low, before = wanted - low;
        Rank *a = low + size / 4, *b = low + size / 2, *c = high - 1;
        if (*b < *a) std::swap(a, b);
        if (*c < *b) std::swap(b, c);
        if (*b < *a) std::swap(a, b);
        std::swap(*(6 * before < size ? a : 6 * before > 5 * size ? c : b), high[-1]);
        const Rank pivot = high[-1];
        Rank* middle = low;
        for (Rank* at = low; at < high - 1; ++at) {
            const Rank rank = *at;
            *at = *middle;
            *middle = rank;
            middle += rank < pivot;
        }
        std::swap(*middle, high[-1]);
        if (middle == wanted) return;
        if (middle < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    std::nth_element(low, wanted, high);
}

void write_best(std::vector<Rank>& ranks, size_t k, int64_t* rows, float* scores) {
    if (k < ranks.size()) select_best(ranks.data(), ranks.size(), k);
    std::sort(ranks.begin(), ranks.begin() + k);
    for (size_t at = 0; at < k; ++at) {
        rows[at] = uint32_t(ranks[at]);
        scores[at] = score_of(ranks[at]);
    }
}

Ranked Ranked::with_room(size_t n_queries, size_t k) {
    require_memory(size_t(std::min(k * (12.0 * n_queries + 16), 1e18)));
    return {k, Buffer<int64_t>(n_queries * k), Buffer<float>(n_queries * k)};
}

// All rows of a first column would pass. But its k-th best is no worse than the k-th of the best
// rows of its lanes, which are found without a branch.
void Shortlist::raise_floor(Weighed& weighed, const uint64_t* kept) {
    typedef float Floats __attribute__((vector_size(16)));
    typedef uint32_t Words __attribute__((vector_size(16)));
    constexpr size_t kParts = kGroupRows / 4;
    const auto scores = [&](size_t group, size_t part) {
        Floats some;
        std::memcpy(&some, weighed.scores + group * kGroupRows + 4 * part, sizeof some);
        return some;
    };
    Words lanes[kParts], passed[kParts] = {};
    Floats tops[kParts];
    std::memcpy(lanes, kept, sizeof lanes);
    std::fill_n(tops, kParts, Floats{} + floor_);
    for (uint32_t group = 0; group < kGroups; ++group) {
        for (size_t part = 0; part < kParts; ++part) {
            const Floats some = scores(group, part);
            tops[part] =
                (((lanes[part] & 1U << group) != 0) & (some > tops[part])) ? some : tops[part];
        }
    }
    Rank best[kGroupRows];
    for (size_t lane = 0; lane < kGroupRows; ++lane)
        best[lane] = make_rank(tops[lane / 4][lane % 4], lane);
    select_best(best, kGroupRows, rule_.k);
    floor_ = std::max(floor_, score_of(best[rule_.k - 1]) - rule_.margin);
    for (uint32_t group = 0; group < kGroups; ++group) {
        for (size_t part = 0; part < kParts; ++part) {
            passed[part] |= Words(scores(group, part) >= floor_) & 1U << group;
        }
    }
    std::memcpy(weighed.passed, passed, sizeof passed);
}

void Shortlist::cut() {
    Rank* const ranks = ranks_.data();
    select_best(ranks, ranks_.size(), rule_.k);
    kth_ = score_of(ranks[rule_.k - 1]);
    floor_ = std::max(floor_, rule_.most > rule_.k ? kth_ - rule_.margin : kth_);
    const Rank last = make_rank(floor_, UINT32_MAX);
    size_t size = rule_.k;
    for (size_t at = size, end = ranks_.size(); at < end && rule_.most > rule_.k; ++at) {
        size += (ranks[size] = ranks[at]) <= last;
    }
    if (size > rule_.most) {
        select_best(ranks, size, rule_.most);
        floor_ = score_of(ranks[(size = rule_.most) - 1]);
    }
    ranks_.resize(size);
    due_ = size + std::max(rule_.k, size / 2);
}

void Shortlist::merge(const Shortlist& other) {
    ranks_.insert(ranks_.end(), other.ranks_.begin(), other.ranks_.end());
}

std::vector<Rank>& Shortlist::finish() {
    if (ranks_.size() < rule_.k) {
        throw Refused{"The mask or the index's file changed during the search."};
    }
    return finish_short();
}

std::vector<Rank>& Shortlist::finish_short() {
    if (ranks_.size() >= rule_.k) cut();
    return ranks_;
}

}  // namespace hashweave
