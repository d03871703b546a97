// What each way of searching is expected to take, in nanoseconds.
//
// The constants were fitted on one core of an AMD Zen 3. They only ever choose between exact
// methods, so on another machine they can cost time but cannot change a result.
#pragma once

#include <algorithm>

#include "hamming/bits.h"
#include "hamming/dispatch.h"

namespace hashweave::cost {

constexpr size_t kCacheBytes = 12 << 20;

// One query's share of scanning `n_rows` in a group of `n_queries`.
inline double scan(const Layout& layout, const Kernel& kernel, size_t n_rows, size_t n_queries) {
    const double n_blocks = divide_up(n_rows, kBlockRows);
    const double n_planes = layout.n_bits / 2.0 + layout.n_levels;
    // The blocks of longer codes are copied first, and overflow the first-level cache.
    const double adding = n_blocks * n_planes * kernel.plane_cost * (layout.n_bits > 64 ? 1.15 : 1);
    const double bytes_per_nanosecond = n_blocks * layout.block_bytes < kCacheBytes ? 35 : 13;
    const double bytes = n_blocks * (n_queries == 1 ? n_planes * kPlaneBytes : layout.block_bytes);
    return 300 + 3.0 * layout.n_bits + std::max(adding, bytes / bytes_per_nanosecond / n_queries);
}

// Turning one row back into a code, and making a block of it again, both in fresh memory.
inline double read_row(const Layout& layout) { return 5.0 * layout.code_words; }
inline double write_row(const Layout& layout) { return 12.0 * layout.code_words; }

// Looking in one bucket of a table and checking one row found there, while the tables are in cache.
constexpr double kBucket = 12;
inline double entry(const Layout& layout) {
    return layout.code_words == 1 ? 1.0 : 3.5 + layout.code_words;
}
// How much longer those take in tables of `n_bytes`.
inline double misses(size_t n_bytes) { return std::clamp(0.8 + n_bytes / 40e6, 1.0, 1.75); }

// Checking a row that turns out to be near enough.
constexpr double kNearEntry = 25;

// Sorting one row into one table.
constexpr double kTableRow = 15;

}  // namespace hashweave::cost
