// With HASHWEAVE_EMULATE_AVX512, SIMDe stands in for the instructions so that any machine can test
// this file.
#ifdef HASHWEAVE_EMULATE_AVX512
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/and.h>
#include <simde/x86/avx512/compress.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/or.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/storeu.h>
#include <simde/x86/avx512/ternarylogic.h>
#include <simde/x86/avx512/test.h>
#include <simde/x86/avx512/xor.h>
#else
#include <immintrin.h>
#endif

#include "hamming/kernels/weighted.h"

namespace hashweave {
namespace {

struct Avx512 {
    static constexpr size_t kBytes = 64;
    static constexpr bool kThreeInputs = true;
    __m512i bits;

    static Avx512 load(const uint8_t* from) { return {_mm512_loadu_si512(from)}; }
    static Avx512 fill(uint32_t word) { return {_mm512_set1_epi32(int(word))}; }
    void store(uint64_t* to) const { _mm512_storeu_si512(to, bits); }
    bool any() const { return _mm512_test_epi32_mask(bits, bits) != 0; }
    Avx512 operator&(Avx512 b) const { return {_mm512_and_si512(bits, b.bits)}; }
    Avx512 operator|(Avx512 b) const { return {_mm512_or_si512(bits, b.bits)}; }
    Avx512 operator^(Avx512 b) const { return {_mm512_xor_si512(bits, b.bits)}; }
    // The last argument is the truth table of the function.
    static Avx512 parity(Avx512 a, Avx512 b, Avx512 c) {
        return {_mm512_ternarylogic_epi32(a.bits, b.bits, c.bits, 0x96)};
    }
    static Avx512 majority(Avx512 a, Avx512 b, Avx512 c) {
        return {_mm512_ternarylogic_epi32(a.bits, b.bits, c.bits, 0xE8)};
    }
    // An instruction overwrites its first input. The sum took `a`, and this spares a copy of it.
    static Avx512 carry(Avx512, Avx512 b, Avx512 c, Avx512 sum) {
        return {_mm512_ternarylogic_epi32(b.bits, c.bits, sum.bits, 0xD4)};
    }
};

uint32_t* compress_bits(const uint64_t* words, size_t n_words, uint32_t step, uint32_t* offsets) {
    Lanes<64>::Words places{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    places *= step;
    for (size_t at = 0; at < 4 * n_words; ++at, places += 16 * step) {
        const auto bits = load_as<std::uint16_t>(reinterpret_cast<const uint8_t*>(words) + 2 * at);
        store_as(offsets, _mm512_mask_compress_epi32(__m512i(places), bits, __m512i(places)));
        offsets += popcount(bits);
    }
    return offsets;
}

}  // namespace

void scan_avx512(const Layout& layout, const Tile& tile, const SlicedQuery* queries,
                 size_t n_queries, Scan& scan) {
    scan_tile<Avx512>(layout, tile, queries, n_queries, scan);
}

const RealKernel real_avx512 = real_kernel<Avx512, Avx512::kBytes>(compress_bits);

}  // namespace hashweave
