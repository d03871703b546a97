// What the scan's inner loop, compiled once for each instruction set, shares with the rest.
//
// Kernel files are compiled with instructions that the machine may lack. Were they to use an
// inline function that other files use too, the linker could keep their copy for everyone. So they
// include no more than this header, which holds plain data and declarations.
#pragma once

#include "hamming/layout.h"

namespace hashweave {

// Queries list a multiple of this many planes.
constexpr uint32_t kPlanesAtOnce = 8;

// A query as a kernel sees it. With S the sum of the listed planes and Z a row's number of 0-bits,
// the kernel forms V = 2 S + Z and reports the rows where V >= bound, or those where it is not.
struct SlicedQuery {
    const uint32_t* planes;  // byte offsets: the levels of Z, and then the listed planes
    uint32_t n_planes;       // of those listed
    uint32_t n_shared;       // the first of those, which queries 2 i and 2 i + 1 have in common
    // Each of these is all zeros or all ones. `addend` holds the bits of ~bound and then whether
    // to invert the outcome; `change` says where `addend` differs from its next item.
    uint32_t addend[kMaxLevels + 1];
    uint32_t change[kMaxLevels];
};

struct Tile {
    Span span;
    size_t first_row;
    const uint8_t* mask;  // one plane for each block, or null

    // Either the tile is small enough to stay in the first-level cache while many queries pass over
    // it, and they share out the prefetching of `n_upcoming` bytes. Or it is up to a slab, and each
    // of a few queries streams its own planes.
    bool is_streamed;
    const uint8_t* upcoming;
    size_t n_upcoming;
};

// `n_words` words of rows from `first_row` on, with a bit set in `rows` for each that passed.
// `counter` holds their V: `n_words` words for each level, low bit first.
struct Passed {
    size_t first_row;
    size_t n_words;
    uint64_t* rows;
    const uint64_t* counter;
};

class Scan;

// Called by kernels. It may change the bound of the query.
void report(Scan& scan, size_t query, const Passed& passed);

using ScanTile = void(const Layout& layout, const Tile& tile, const SlicedQuery* queries,
                      size_t n_queries, Scan& scan);

ScanTile scan_portable, scan_neon, scan_avx2, scan_avx512;

// The weighted scan takes a *column* at a time: 64 bytes of every plane. Bit `32 lane + group` of
// a column has its numbers at place `16 group + lane` of any array that goes with it.
constexpr size_t kColumnRows = 512;
constexpr size_t kColumnBytes = kColumnRows / 8;
constexpr size_t kColumnWords = kColumnRows / 64;
constexpr size_t kGroups = 32;
constexpr size_t kGroupRows = kColumnRows / kGroups;
constexpr uint32_t kMaxDigits = 8;
constexpr uint32_t kSumLevels = 16;

// Whole weights, with which the kernel forms S, the sum of the weights of a row's 1-bits. For each
// binary digit of their sizes, from the highest, it lists the positive planes and then the
// negative.
struct WeightedQuery {
    const uint32_t* planes;  // byte offsets
    uint32_t n_digits;
    uint32_t n_levels;  // that hold any S, with its sign
    uint32_t n_groups;  // of 32 planes, in all the lists
    uint32_t counts[kMaxDigits][2];
    float gain, offset;
};

// A row scores scale * (gain * S + offset) + shift + the base of its group's partition.
struct Corrections {
    float scales[kColumnRows];
    float shifts[kColumnRows];
    uint32_t partitions[kGroups];
};

// Lines to prefetch. The address is an integer, since it can lie past the end.
struct Upcoming {
    uintptr_t start;
    uint32_t step, n_lines;
};

struct WeighedColumn {
    const uint8_t* planes;
    const Corrections* corrections;
    Upcoming upcoming;
};

struct Weighed {
    alignas(kCacheLine) float scores[kColumnRows];
    uint64_t passed[kColumnWords];  // the rows that reach the floor, as a plane
};

// Centres lie in strips of 32, with a line of 16 words for each dimension. Word i has the high
// halves of two floats: that of centre i of the strip below, and that of centre 16 + i above.
constexpr size_t kStripCentres = 32;

struct Products {
    float with_query, with_self;
};

struct Sizes {
    float largest;
    double total;
};

// Of some whole numbers: the sum of all sizes, that of the negative ones, and the sizes' union.
struct Rounded {
    int sizes, negative, digits;
};

// All of these add in one fixed order, so every instruction set gives the same bits.
struct RealKernel {
    void (*weigh)(const WeighedColumn& column, const WeightedQuery& query, const float* bases,
                  float floor, Weighed& weighed);

    // The inner product of each point with each centre, in a line of `32 n_strips` for each point.
    void (*multiply)(const uint32_t* strips, size_t n_strips, const float* points, size_t n_points,
                     size_t width, float* products);

    // One round of a rotation: a shuffle with changes of sign, and then the orthonormal Hadamard
    // transforms of both ends. `count` is at least 64.
    void (*turn)(const float* from, const uint32_t* places, const float* signs, size_t count,
                 float* to);

    Sizes (*sizes)(const float* values, size_t count);

    // Round the values times `factor` to whole numbers no larger than `most`. Each one's size also
    // goes to the array for its sign, and a zero to the other.
    Rounded (*round)(const float* values, size_t count, float factor, int most, float* whole,
                     uint8_t* positive, uint8_t* negative);

    // Write `step` times the place of each 1-bit, and return the end. A line after that is spoilt.
    uint32_t* (*list)(const uint64_t* words, size_t n_words, uint32_t step, uint32_t* offsets);

    Products (*products)(const float* query, const float* row, size_t width);
    float (*squared_distance)(const float* query, const float* row, size_t width);

    // Changes whenever one value does, or the seed.
    uint32_t (*checksum)(const float* row, size_t width, uint32_t seed);
};

extern const RealKernel real_portable, real_neon, real_avx2, real_avx512;

}  // namespace hashweave
