// What every part of the core uses: whole numbers, and small operations on their bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/platform.h"

namespace hashweave {

using std::size_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

constexpr size_t kCacheLine = 64;

inline uint64_t low_bits(size_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }
inline size_t divide_up(size_t total, size_t part) { return (total + part - 1) / part; }

inline uint64_t load_word(const uint8_t* bytes) {
    uint64_t word;
    std::memcpy(&word, bytes, 8);
    return word;
}

}  // namespace hashweave
