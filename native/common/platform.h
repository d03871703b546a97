// All that the core asks of the compiler and of the operating system, beyond standard C++.
//
// The rest needs only the vector types and attributes that GCC and Clang share. The functions
// defined here are always inlined, so no kernel's instructions can leak out through them.
#pragma once

#include <cstddef>
#include <cstdint>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hashweave needs a little-endian CPU");

#define HASHWEAVE_LIKELY(condition) __builtin_expect(condition, 1)
#define HASHWEAVE_UNLIKELY(condition) __builtin_expect(condition, 0)
#define HASHWEAVE_COPY(to, from, n_bytes) __builtin_memcpy(to, from, n_bytes)
#define HASHWEAVE_CONVERT(vector, Type) __builtin_convertvector(vector, Type)

// For x86-64. The compiler's test also asks whether the operating system saves the wide registers.
#define HASHWEAVE_CPU_HAS(feature) (__builtin_cpu_init(), __builtin_cpu_supports(feature))

namespace hashweave {

[[gnu::always_inline]] inline std::uint32_t popcount(std::uint64_t word) {
    return __builtin_popcountll(word);
}
[[gnu::always_inline]] inline std::uint32_t lowest_bit(std::uint64_t word) {
    return __builtin_ctzll(word);
}
[[gnu::always_inline]] inline std::uint32_t bit_width(std::uint64_t word) {
    return word ? 64 - __builtin_clzll(word) : 0;
}

[[gnu::always_inline]] inline void prefetch(const void* at) { __builtin_prefetch(at); }
[[gnu::always_inline]] inline void prefetch_to_write(const void* at) { __builtin_prefetch(at, 1); }
// As far as the second level of the cache.
[[gnu::always_inline]] inline void prefetch_early(const void* at) { __builtin_prefetch(at, 0, 2); }

// Memory for `deallocate`, or null. `alignment` is a power of two.
void* allocate_aligned(std::size_t n_bytes, std::size_t alignment);
void deallocate(void* memory) noexcept;
void prefer_huge_pages(void* memory, std::size_t n_bytes);

// Bytes that this process can still use, within its container's limit if it has one.
std::size_t available_memory();

// How many cores this process may run on, or 0 if that is not known.
std::size_t allowed_cores();

}  // namespace hashweave
