// Turning codes on their side and back.
#pragma once

#include "hamming/layout.h"

namespace hashweave {

// Write `count` codes to the rows of a loose block from `first` on, which must still be zero.
void write_rows(const Layout& layout, const uint64_t* codes, size_t first, size_t count,
                uint8_t* block);

// Read the rows whose bit is set in the plane `wanted`, and return how many there were.
size_t read_rows(const Layout& layout, const Span& block, const uint64_t* wanted, uint64_t* codes);

void read_row(const Layout& layout, const Span& block, size_t row, uint64_t* code);

// Interleave a slab's worth of loose blocks.
void make_slab(const Layout& layout, const uint8_t* loose, uint8_t* slab);

// XXH64 of a block's worth of bytes, seeded with their number so that they cannot change places
// unnoticed.
uint64_t checksum(const Layout& layout, const uint8_t* block, size_t number);

}  // namespace hashweave
