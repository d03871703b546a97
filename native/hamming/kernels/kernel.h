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

}  // namespace hashweave
