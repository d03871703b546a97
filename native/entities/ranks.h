// How pairs stand among the other pairs of their rows, and rows among those that are like them.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/basics.h"

namespace hashweave {

// Raise `top`, which is rows by `depth` from the highest down, by the scores of these pairs. A pair
// of a row with itself does not count.
inline void raise_highest(const int32_t* first, const int32_t* second, const float* scores,
                          size_t n_pairs, float* top, size_t depth) {
    constexpr size_t kAhead = 16;
    for (size_t pair = 0; pair < n_pairs; ++pair) {
        if (pair + kAhead < n_pairs) prefetch_to_write(top + second[pair + kAhead] * depth);
        if (first[pair] == second[pair]) continue;
        for (const size_t row : {first[pair], second[pair]}) {
            float score = scores[pair];
            for (float* own = top + row * depth; own < top + (row + 1) * depth; ++own) {
                const float lower = std::min(*own, score);
                *own = std::max(*own, score), score = lower;
            }
        }
    }
}

// Write each item's place in its group, from 0 for the highest score. Ties keep their order.
inline void rank_within(const int32_t* groups, const double* scores, size_t size, size_t n_groups,
                        int32_t* ranks) {
    std::vector<uint32_t> ends(n_groups + 1);
    for (size_t at = 0; at < size; ++at) ++ends[groups[at] + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<std::pair<double, uint32_t>> items(size);
    for (uint32_t at = 0; at < size; ++at) items[ends[groups[at]]++] = {-scores[at], at};
    for (size_t group = 0, start = 0; group < n_groups; start = ends[group++]) {
        std::sort(items.begin() + start, items.begin() + ends[group]);
        for (size_t at = start; at < ends[group]; ++at)
            ranks[items[at].second] = int32_t(at - start);
    }
}

// Write for each row the first that has its key.
inline void find_first_equal(const uint64_t* keys, size_t size, int32_t* firsts) {
    constexpr size_t kAhead = 16;
    const uint32_t bits = bit_width(size + size / 2) + 1;
    const auto slot_of = [&](size_t row) { return keys[row] * 0x9E3779B97F4A7C15 >> (64 - bits); };
    std::vector<int32_t> slots(size_t{1} << bits, -1);
    for (size_t row = 0; row < size; ++row) {
        if (row + 2 * kAhead < size) {
            prefetch_to_write(&slots[slot_of(row + 2 * kAhead)]);
            prefetch(keys + std::max(slots[slot_of(row + kAhead)], 0));
        }
        size_t at = slot_of(row);
        while (slots[at] >= 0 && keys[slots[at]] != keys[row]) at = (at + 1) & low_bits(bits);
        firsts[row] = slots[at] = slots[at] < 0 ? int32_t(row) : slots[at];
    }
}

}  // namespace hashweave
