#include "hamming/blocks.h"

#include <stdexcept>

#include "hamming/bits.h"

namespace hashweave {
namespace {

// Below this many rows, moving single bits beats transposing a whole block.
constexpr size_t kFewRows = 24;

// Sixteen 64 x 64 bit matrices side by side, so that the compiler vectorises across them.
using Matrices = uint64_t[64][kPlaneWords];

template <size_t kStep>
void swap_corners(Matrices& matrices, uint64_t low_half) {
    for (size_t group = 0; group < 64; group += 2 * kStep) {
        for (size_t line = group; line < group + kStep; ++line) {
            for (size_t word = 0; word < kPlaneWords; ++word) {
                uint64_t& upper = matrices[line][word];
                uint64_t& lower = matrices[line + kStep][word];
                const uint64_t change = (upper >> kStep ^ lower) & low_half;
                upper ^= change << kStep;
                lower ^= change;
            }
        }
    }
}

void transpose(Matrices& matrices) {
    swap_corners<32>(matrices, 0x00000000FFFFFFFF);
    swap_corners<16>(matrices, 0x0000FFFF0000FFFF);
    swap_corners<8>(matrices, 0x00FF00FF00FF00FF);
    swap_corners<4>(matrices, 0x0F0F0F0F0F0F0F0F);
    swap_corners<2>(matrices, 0x3333333333333333);
    swap_corners<1>(matrices, 0x5555555555555555);
}

size_t planes_in_word(const Layout& layout, size_t word) {
    return std::min<size_t>(64, layout.n_bits - 64 * word);
}

uint32_t count_zeros(const Layout& layout, const uint64_t* code) {
    uint32_t zeros = layout.n_bits;
    for (size_t word = 0; word < layout.code_words; ++word) zeros -= popcount(code[word]);
    return zeros;
}

void write_row(const Layout& layout, const uint64_t* code, size_t row, uint8_t* block) {
    const auto write_bits = [&](uint64_t bits, size_t first_plane) {
        for (; bits; bits &= bits - 1) {
            block[(first_plane + lowest_bit(bits)) * kPlaneBytes + row / 8] |= 1 << row % 8;
        }
    };
    for (size_t word = 0; word < layout.code_words; ++word) write_bits(code[word], 64 * word);
    write_bits(count_zeros(layout, code), layout.n_bits);
}

void write_zero_counts(const Layout& layout, const uint64_t* codes, size_t first, size_t count,
                       uint8_t* block) {
    uint8_t halves[2][kBlockRows] = {};
    for (size_t row = 0; row < count; ++row) {
        const uint32_t zeros = count_zeros(layout, codes + row * layout.code_words);
        halves[0][first + row] = zeros & 0xFF;
        halves[1][first + row] = zeros >> 8;
    }
    for (size_t level = 0; level < layout.n_levels; ++level) {
        uint8_t* plane = block + (layout.n_bits + level) * kPlaneBytes;
        for (size_t at = 0; at < kPlaneBytes; ++at) {
            plane[at] |= gather_low_bits(load_word(halves[level / 8] + 8 * at) >> level % 8);
        }
    }
}

uint64_t rotate(uint64_t word, int count) { return word << count | word >> (64 - count); }

}  // namespace

Layout::Layout(uint32_t bits) : n_bits(bits) {
    if (bits < 1 || bits > kMaxBits) throw std::invalid_argument("n_bits is out of range");
    n_levels = std::max(kMinLevels, bit_width(bits + bits / 2 + 1));
    code_bytes = divide_up(bits, 8);
    code_words = divide_up(bits, 64);
    block_bytes = (n_bits + n_levels + 1) * kPlaneBytes;
    slab_blocks = std::min(kMaxSlabBlocks, (2 << 20) / block_bytes | 1);
}

void write_rows(const Layout& layout, const uint64_t* codes, size_t first, size_t count,
                uint8_t* block) {
    const size_t n_words = layout.code_words;
    if (count < kFewRows) {
        for (size_t row = 0; row < count; ++row) {
            write_row(layout, codes + row * n_words, first + row, block);
        }
        return;
    }
    for (size_t word = 0; word < n_words; ++word) {
        Matrices matrices = {};
        for (size_t row = first; row < first + count; ++row) {
            matrices[row % 64][row / 64] = codes[(row - first) * n_words + word];
        }
        transpose(matrices);
        const auto* from = reinterpret_cast<const uint8_t*>(matrices);
        uint8_t* to = block + 64 * word * kPlaneBytes;
        const size_t n_bytes = planes_in_word(layout, word) * kPlaneBytes;
        for (size_t at = 0; at < n_bytes; ++at) to[at] |= from[at];
    }
    write_zero_counts(layout, codes, first, count, block);
}

void read_row(const Layout& layout, const Span& block, size_t row, uint64_t* code) {
    for (size_t word = 0; word < layout.code_words; ++word) {
        const uint8_t* bytes = block.start + 64 * word * block.plane_step + row / 8;
        uint64_t bits = 0;
        for (size_t plane = planes_in_word(layout, word); plane-- > 0;) {
            bits = bits << 1 | (bytes[plane * block.plane_step] >> row % 8 & 1);
        }
        code[word] = bits;
    }
}

size_t read_rows(const Layout& layout, const Span& block, const uint64_t* wanted, uint64_t* codes) {
    const size_t n_words = layout.code_words;
    uint16_t rows[kBlockRows];
    size_t count = 0;
    for (size_t word = 0; word < kPlaneWords; ++word) {
        for (uint64_t bits = wanted[word]; bits; bits &= bits - 1) {
            rows[count++] = 64 * word + lowest_bit(bits);
        }
    }
    if (count < kFewRows) {
        for (size_t at = 0; at < count; ++at) {
            read_row(layout, block, rows[at], codes + at * n_words);
        }
        return count;
    }
    for (size_t word = 0; word < n_words; ++word) {
        Matrices matrices = {};
        for (size_t plane = 0; plane < planes_in_word(layout, word); ++plane) {
            std::memcpy(matrices[plane], block.start + (64 * word + plane) * block.plane_step,
                        kPlaneBytes);
        }
        transpose(matrices);
        for (size_t at = 0; at < count; ++at) {
            codes[at * n_words + word] = matrices[rows[at] % 64][rows[at] / 64];
        }
    }
    return count;
}

void make_slab(const Layout& layout, const uint8_t* loose, uint8_t* slab) {
    for (size_t plane = 0; plane < layout.block_bytes; plane += kPlaneBytes) {
        for (size_t block = 0; block < layout.slab_blocks; ++block, slab += kPlaneBytes) {
            std::memcpy(slab, loose + block * layout.block_bytes + plane, kPlaneBytes);
        }
    }
}

// A block is a whole number of 32-byte stripes, so the algorithm's steps for a remainder drop out.
uint64_t checksum(const Layout& layout, const uint8_t* block, size_t number) {
    constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87, kPrime2 = 0xC2B2AE3D27D4EB4F;
    constexpr uint64_t kPrime3 = 0x165667B19E3779F9, kPrime4 = 0x85EBCA77C2B2AE63;
    const auto mix = [](uint64_t lane, uint64_t word) {
        return rotate(lane + word * kPrime2, 31) * kPrime1;
    };
    uint64_t a = number + kPrime1 + kPrime2, b = number + kPrime2, c = number, d = number - kPrime1;
    for (const uint8_t* at = block; at < block + layout.block_bytes; at += 32) {
        a = mix(a, load_word(at));
        b = mix(b, load_word(at + 8));
        c = mix(c, load_word(at + 16));
        d = mix(d, load_word(at + 24));
    }
    uint64_t hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
    for (const uint64_t lane : {a, b, c, d}) hash = (hash ^ mix(0, lane)) * kPrime1 + kPrime4;
    hash += layout.block_bytes;
    hash = (hash ^ hash >> 33) * kPrime2;
    hash = (hash ^ hash >> 29) * kPrime3;
    return hash ^ hash >> 32;
}

}  // namespace hashweave
