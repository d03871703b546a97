// Small operations on packed codes.
#pragma once

#include <algorithm>
#include <cstring>

#include "hamming/layout.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace hashweave {

// Word `index` of a code of `n_bytes`, with the code's bit i as bit i % 64 of word i / 64. The
// first bit of a packed byte is its highest, so each byte is reversed.
inline uint64_t code_word(const uint8_t* code, size_t n_bytes, size_t index) {
    uint64_t word = 0;
    if (8 * index + 8 <= n_bytes) {
        word = load_word(code + 8 * index);
    } else {
        for (size_t at = n_bytes; at-- > 8 * index;) word = word << 8 | code[at];
    }
    word = (word & 0x0F0F0F0F0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F0F0F0F0F);
    word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
    return (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
}

// Inside the core a code is `code_words` such words.
inline void to_words(const Layout& layout, const uint8_t* codes, size_t count, uint64_t* words) {
    const size_t n_bytes = layout.code_bytes, n_words = layout.code_words;
    const uint64_t last = low_bits(layout.n_bits - 64 * (n_words - 1));
    for (size_t row = 0; row < count; ++row, codes += n_bytes, words += n_words) {
        for (size_t index = 0; index < n_words; ++index) {
            words[index] = code_word(codes, n_bytes, index);
        }
        words[n_words - 1] &= last;
    }
}

// `kWords` is the length where it is known at compile time, and otherwise 0.
template <size_t kWords = 0>
inline uint32_t distance_between(const uint64_t* a, const uint64_t* b, size_t n_words) {
    uint32_t total = 0;
    for (size_t index = 0; index < (kWords ? kWords : n_words); ++index) {
        total += popcount(a[index] ^ b[index]);
    }
    return total;
}

// The lowest bit of each of eight bytes, as one byte.
inline uint8_t gather_low_bits(uint64_t bytes) {
    return (bytes & 0x0101010101010101) * 0x0102040810204080 >> 56;
}

// Up to 64 flags of a byte each, as the bits of a word. A flag is set if it has any of `bits`.
inline uint64_t pack_flags(const uint8_t* flags, size_t count, uint8_t bits = 0xFF) {
    uint64_t word = 0;
    if (count < 64) {
        for (size_t at = 0; at < count; ++at) word |= uint64_t{(flags[at] & bits) != 0} << at;
        return word;
    }
#ifdef __SSE2__
    for (size_t at = 0; at < 64; at += 16) {
        const __m128i some =
            _mm_loadu_si128(reinterpret_cast<const __m128i*>(flags + at)) & _mm_set1_epi8(bits);
        word |= uint64_t(_mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_setzero_si128()))) << at;
    }
    return ~word;
#else
    constexpr uint64_t kLowSeven = 0x7F7F7F7F7F7F7F7F;
    for (size_t at = 0; at < 64; at += 8) {
        const uint64_t some = load_word(flags + at) & bits * 0x0101010101010101ULL;
        word |= uint64_t{gather_low_bits((((some & kLowSeven) + kLowSeven) | some) >> 7)} << at;
    }
    return word;
#endif
}

}  // namespace hashweave
