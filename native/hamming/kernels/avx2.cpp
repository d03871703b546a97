#include <immintrin.h>

#include "hamming/kernels/weighted.h"

namespace hashweave {
namespace {

struct Avx2 {
    static constexpr size_t kBytes = 32;
    static constexpr bool kThreeInputs = false;
    __m256i bits;

    static Avx2 load(const uint8_t* from) {
        return {_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))};
    }
    static Avx2 fill(uint32_t word) { return {_mm256_set1_epi32(int(word))}; }
    void store(uint64_t* to) const { _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), bits); }
    bool any() const { return !_mm256_testz_si256(bits, bits); }
    Avx2 operator&(Avx2 b) const { return {_mm256_and_si256(bits, b.bits)}; }
    Avx2 operator|(Avx2 b) const { return {_mm256_or_si256(bits, b.bits)}; }
    Avx2 operator^(Avx2 b) const { return {_mm256_xor_si256(bits, b.bits)}; }
    Avx2 and_not(Avx2 b) const { return {_mm256_andnot_si256(b.bits, bits)}; }
};

}  // namespace

void scan_avx2(const Layout& layout, const Tile& tile, const SlicedQuery* queries, size_t n_queries,
               Scan& scan) {
    scan_tile<Twice<Avx2>>(layout, tile, queries, n_queries, scan);
}

const RealKernel real_avx2 = real_kernel<Twice<Avx2>, Avx2::kBytes>();

}  // namespace hashweave
