// How codes lie in memory and on disk.
//
// Rows are grouped in blocks of 1,024, and a block is stored on its side: one *plane* holds one
// bit position of all its rows. A block has
//
//   n_bits planes    the bits of the codes, in the order of numpy.packbits
//   n_levels planes  the number of 0-bits in each code, low bit first
//   1 plane          zeros, with which a query pads its list of planes
//
// Row r is bit r % 8 of byte r / 8 in every plane.
//
// A query reads only half of the planes, but memory delivers scattered pieces of 128 bytes no
// faster than it would all of them. So blocks are interleaved in *slabs*: plane 0 of every block in
// the slab, then plane 1 of every block, and so on. A slab has an odd number of blocks, which
// spreads the planes of one block over all the sets of a cache. The last blocks of an index, too
// few for a slab, are *loose*: they follow each other whole.
//
// Saved indexes hold these very bytes, so a change here is a new version of the file format.
#pragma once

#include "common/basics.h"

namespace hashweave {

constexpr size_t kBlockRows = 1024;
constexpr size_t kPlaneBytes = kBlockRows / 8;
constexpr size_t kPlaneWords = kBlockRows / 64;
constexpr size_t kMaxSlabBlocks = 33;
constexpr size_t kMaxRows = UINT32_MAX;
constexpr uint32_t kMaxBits = 4096;
constexpr uint32_t kMinLevels = 4;
constexpr uint32_t kMaxLevels = 13;

struct Layout {
    uint32_t n_bits;
    uint32_t n_levels;  // bits of the scan's counter, which is compared with up to 1.5 n_bits + 1
    size_t code_bytes;
    size_t code_words;
    size_t block_bytes;
    size_t slab_blocks;  // for long codes, the odd number that comes to about 2 MB

    explicit Layout(uint32_t bits);
};

// Blocks that lie at even steps.
struct Span {
    const uint8_t* start;
    size_t n_blocks;
    size_t plane_step;
    size_t block_step;
};

}  // namespace hashweave
