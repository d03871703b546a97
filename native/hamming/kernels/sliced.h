// The bit-sliced scan, as one template over a type of register.
//
// A register holds one bit of many rows, so a number is a stack of registers and adding is done
// with logic gates. A register type `R` has load, store, fill, any and the operators & | ^. It also
// has either and_not, or (where R::kThreeInputs) parity, majority and carry, which is the
// majority of three bits whose parity is known.
//
// No local variable that holds registers is const, for GCC would then store it to the stack too.
#pragma once

#include "hamming/kernels/kernel.h"

// Test builds define this as plain `inline`: sanitised and fully unrolled, a kernel takes a minute
// to compile.
#ifndef HASHWEAVE_INLINE
#define HASHWEAVE_INLINE inline __attribute__((always_inline))
#endif

namespace hashweave {
namespace {

// Two registers used as one, which halves the loads of plane offsets and the branches.
template <class R>
struct Twice {
    static constexpr size_t kBytes = 2 * R::kBytes;
    static constexpr bool kThreeInputs = R::kThreeInputs;
    R low, high;

    static HASHWEAVE_INLINE Twice load(const uint8_t* from) {
        return {R::load(from), R::load(from + R::kBytes)};
    }
    static HASHWEAVE_INLINE Twice fill(uint32_t bits) { return {R::fill(bits), R::fill(bits)}; }
    HASHWEAVE_INLINE void store(uint64_t* to) const {
        low.store(to);
        high.store(to + R::kBytes / 8);
    }
    HASHWEAVE_INLINE bool any() const { return (low | high).any(); }
    HASHWEAVE_INLINE Twice operator&(Twice b) const { return {low & b.low, high & b.high}; }
    HASHWEAVE_INLINE Twice operator|(Twice b) const { return {low | b.low, high | b.high}; }
    HASHWEAVE_INLINE Twice operator^(Twice b) const { return {low ^ b.low, high ^ b.high}; }
    HASHWEAVE_INLINE Twice and_not(Twice b) const {
        return {low.and_not(b.low), high.and_not(b.high)};
    }
    static HASHWEAVE_INLINE Twice parity(Twice a, Twice b, Twice c) {
        return {R::parity(a.low, b.low, c.low), R::parity(a.high, b.high, c.high)};
    }
    static HASHWEAVE_INLINE Twice carry(Twice a, Twice b, Twice c, Twice sum) {
        return {R::carry(a.low, b.low, c.low, sum.low), R::carry(a.high, b.high, c.high, sum.high)};
    }
    static HASHWEAVE_INLINE Twice majority(Twice a, Twice b, Twice c) {
        return {R::majority(a.low, b.low, c.low), R::majority(a.high, b.high, c.high)};
    }
};

// Two bits of equal weight. Where gates have only two inputs they are kept as (a, a ^ b): in that
// form two full adders take eight gates, not ten (Demenkov, Kojevnikov, Kulikov and Yaroslavtsev).
template <class R>
struct Pair {
    R first, second;

    static HASHWEAVE_INLINE Pair of(R a, R b) {
        if constexpr (R::kThreeInputs) return {a, b};
        return {a, a ^ b};
    }
};

// Add a pair to `sum`, and return the carry.
template <class R>
HASHWEAVE_INLINE R add(R& sum, Pair<R> pair) {
    R before = sum;
    if constexpr (R::kThreeInputs) {
        sum = R::parity(before, pair.first, pair.second);
        return R::carry(before, pair.first, pair.second, sum);
    } else {
        sum = before ^ pair.second;
        return before ^ (pair.first ^ before).and_not(pair.second);
    }
}

// Add two pairs to `sum`, and return both carries.
template <class R>
HASHWEAVE_INLINE Pair<R> add(R& sum, Pair<R> a, Pair<R> b) {
    if constexpr (R::kThreeInputs) {
        // Three are added apart from `sum`, which so waits for one adder and not for two.
        R three = b.first;
        R first = add(three, a), second = add(sum, Pair<R>{three, b.second});
        return {first, second};
    } else {
        R between = sum ^ a.second;
        R first = (a.first ^ sum) | a.second;              // the first carry ^ between
        R second = (b.first ^ between).and_not(b.second);  // the second carry ^ between
        sum = between ^ b.second;
        return {first ^ between, first ^ second};
    }
}

// One register's worth of rows in each plane.
template <class R, bool kStreamed>
struct Column {
    const uint8_t* start;
    uintptr_t ahead;  // two blocks on, as an integer, since it can lie past the end

    HASHWEAVE_INLINE Column(const Span& span, size_t at)
        : start(span.start + at / kPlaneBytes * span.block_step + at % kPlaneBytes),
          ahead(reinterpret_cast<uintptr_t>(start) + 2 * span.block_step) {}

    // `add_planes` calls this before each group of 32.
    HASHWEAVE_INLINE void fetch() const {}

    HASHWEAVE_INLINE R read(size_t offset) const {
        if constexpr (kStreamed) prefetch(reinterpret_cast<const void*>(ahead + offset));
        return R::load(start + offset);
    }
};

// V for the rows of a column. A plane adds 2, so sums enter at level 1.
template <class R, uint32_t kLevels>
struct Counter {
    R levels[kLevels];

    template <class Planes>
    HASHWEAVE_INLINE void start(const Planes& column, const SlicedQuery& query) {
#pragma GCC unroll 16
        for (uint32_t level = 0; level < kLevels; ++level)
            levels[level] = column.read(query.planes[level]);
    }

    HASHWEAVE_INLINE void store(uint64_t* to) const {
#pragma GCC unroll 16
        for (uint32_t level = 0; level < kLevels; ++level)
            levels[level].store(to + level * R::kBytes / 8);
    }

    HASHWEAVE_INLINE void load(const uint64_t* from) {
#pragma GCC unroll 16
        for (uint32_t level = 0; level < kLevels; ++level) {
            levels[level] = R::load(reinterpret_cast<const uint8_t*>(from) + level * R::kBytes);
        }
    }

    // Add 2 ^ kDepth planes, but for two carries that belong to level kDepth.
    template <uint32_t kDepth, class Planes>
    HASHWEAVE_INLINE Pair<R> add_tree(const Planes& column, const uint32_t* planes) {
        if constexpr (kDepth == 1) {
            uint64_t both;  // in one load, for each load of an offset takes the turn of a plane's
            HASHWEAVE_COPY(&both, planes, sizeof both);
            return Pair<R>::of(column.read(uint32_t(both)), column.read(both >> 32));
        } else {
            Pair<R> a = add_tree<kDepth - 1>(column, planes);
            Pair<R> b = add_tree<kDepth - 1>(column, planes + (1 << (kDepth - 1)));
            return add(levels[kDepth - 1], a, b);
        }
    }

    template <uint32_t kDepth, class Planes>
    HASHWEAVE_INLINE void add_group(const Planes& column, const uint32_t* planes) {
        Pair<R> carries = add_tree<kDepth>(column, planes);
        R carry = add(levels[kDepth], carries);
#pragma GCC unroll 16
        for (uint32_t level = kDepth + 1; level < kLevels; ++level) {
            R next = levels[level] & carry;
            levels[level] = levels[level] ^ carry;
            carry = next;
        }
    }

    // Large groups come first, since each group ends with a carry through all the levels above.
    template <class Planes>
    HASHWEAVE_INLINE void add_planes(const Planes& column, const uint32_t* planes, uint32_t count) {
        static_assert(kPlanesAtOnce == 8);
        if constexpr (kLevels >= 7) {
            for (; count >= 32; count -= 32, planes += 32) {
                column.fetch();
                add_group<5>(column, planes);
            }
        }
        if constexpr (kLevels >= 5) {
            if (count & 16) {
                add_group<4>(column, planes);
                planes += 16;
            }
        }
        if (count & 8) add_group<3>(column, planes);
    }

    // V >= bound is the carry out of V + ~bound + 1.
    HASHWEAVE_INLINE R compare(const SlicedQuery& query) const {
        R carry = levels[0] | R::fill(query.addend[0]);
        if constexpr (R::kThreeInputs) {
#pragma GCC unroll 16
            for (uint32_t level = 1; level < kLevels; ++level) {
                carry = R::majority(carry, levels[level], R::fill(query.addend[level]));
            }
            return carry ^ R::fill(query.addend[kLevels]);
        } else {
            // Kept as carry ^ addend, a majority takes three gates in place of four.
            carry = carry ^ R::fill(query.addend[1]);
#pragma GCC unroll 16
            for (uint32_t level = 1; level < kLevels; ++level) {
                carry = carry & (levels[level] ^ R::fill(query.addend[level]));
                carry = carry ^ R::fill(query.change[level]);
            }
            return carry;
        }
    }
};

// Report the rows of the column at byte `at` that are within the bound and the mask.
template <class R, uint32_t kLevels>
HASHWEAVE_INLINE void report_column(const Counter<R, kLevels>& counter, const Tile& tile, size_t at,
                                    const SlicedQuery& query, size_t number, Scan& scan) {
    R passed = counter.compare(query);
    if (tile.mask) passed = passed & R::load(tile.mask + at);
    if (HASHWEAVE_LIKELY(!passed.any())) return;
    alignas(kCacheLine) uint64_t rows[R::kBytes / 8], levels[kLevels * R::kBytes / 8];
    passed.store(rows);
    counter.store(levels);
    report(scan, number, {tile.first_row + 8 * at, R::kBytes / 8, rows, levels});
}

// Queries go in twos, and the planes that both list are added once. That spares a quarter or more.
template <class R, uint32_t kLevels>
__attribute__((noinline)) void scan_cached(const Tile tile, const SlicedQuery* queries,
                                           size_t n_queries, Scan& scan) {
    const size_t n_bytes = tile.span.n_blocks * kPlaneBytes;
    const size_t share = tile.n_upcoming / ((n_queries + 1) / 2 * n_bytes / R::kBytes);
    size_t prefetched = 0, due = 0;
    for (size_t first = 0; first < n_queries; first += 2) {
        const size_t end = first + 1 < n_queries ? first + 2 : n_queries;
        const uint32_t n_shared = queries[first].n_shared;
        for (size_t at = 0; at < n_bytes; at += R::kBytes) {
            for (due += share; prefetched < due; prefetched += kCacheLine) {
                prefetch_early(tile.upcoming + prefetched);
            }
            const Column<R, false> column(tile.span, at);
            Counter<R, kLevels> counter;
            counter.start(column, queries[first]);
            counter.add_planes(column, queries[first].planes + kLevels, n_shared);
            alignas(kCacheLine) uint64_t shared[kLevels * R::kBytes / 8];
            counter.store(shared);
#pragma GCC unroll 1
            for (size_t number = first; number < end; ++number) {
                const SlicedQuery& query = queries[number];
                counter.load(shared);
                counter.add_planes(column, query.planes + kLevels + n_shared,
                                   query.n_planes - n_shared);
                report_column(counter, tile, at, query, number, scan);
            }
        }
    }
}

// Each plane is a stream from memory, and a core keeps up with only about sixteen. So a query
// crosses the slab several times, and the counters wait in between.
template <class R, uint32_t kLevels>
__attribute__((noinline)) void scan_streamed(const Tile tile, const SlicedQuery& query,
                                             size_t number, Scan& scan) {
    constexpr uint32_t kStreams = 16;
    alignas(kCacheLine) uint64_t waiting[kMaxSlabBlocks * kPlaneWords * kLevels];
    const size_t n_bytes = tile.span.n_blocks * kPlaneBytes;
    const uint32_t n_planes = query.n_planes;
    for (uint32_t first = 0; !first || first < n_planes; first += kStreams) {
        const bool is_last = n_planes - first <= kStreams;
        for (size_t at = 0; at < n_bytes; at += R::kBytes) {
            const Column<R, true> column(tile.span, at);
            Counter<R, kLevels> counter;
            if (first) {
                counter.load(waiting + at / 8 * kLevels);
            } else {
                counter.start(column, query);
            }
            counter.add_planes(column, query.planes + kLevels + first,
                               is_last ? n_planes - first : kStreams);
            if (is_last) {
                report_column(counter, tile, at, query, number, scan);
            } else {
                counter.store(waiting + at / 8 * kLevels);
            }
        }
    }
}

// Streaming prefetches one line for each read, so a register should be no wider than a line.
template <class R, uint32_t kLevels = kMinLevels>
void scan_tile(const Layout& layout, const Tile& tile, const SlicedQuery* queries, size_t n_queries,
               Scan& scan) {
    if constexpr (kLevels < kMaxLevels) {
        if (layout.n_levels > kLevels) {
            return scan_tile<R, kLevels + 1>(layout, tile, queries, n_queries, scan);
        }
    }
    if (!tile.is_streamed) return scan_cached<R, kLevels>(tile, queries, n_queries, scan);
    for (size_t number = 0; number < n_queries; ++number) {
        scan_streamed<R, kLevels>(tile, queries[number], number, scan);
    }
}

}  // namespace
}  // namespace hashweave
