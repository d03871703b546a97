#include <arm_neon.h>

#include "hamming/kernels/weighted.h"

namespace hashweave {
namespace {

struct Neon {
    static constexpr size_t kBytes = 16;
    static constexpr bool kThreeInputs = true;
    uint8x16_t bits;

    static Neon load(const uint8_t* from) { return {vld1q_u8(from)}; }
    static Neon fill(uint32_t word) { return {vreinterpretq_u8_u32(vdupq_n_u32(word))}; }
    void store(uint64_t* to) const { vst1q_u64(to, vreinterpretq_u64_u8(bits)); }
    bool any() const { return vmaxvq_u32(vreinterpretq_u32_u8(bits)) != 0; }
    Neon operator&(Neon b) const { return {vandq_u8(bits, b.bits)}; }
    Neon operator|(Neon b) const { return {vorrq_u8(bits, b.bits)}; }
    Neon operator^(Neon b) const { return {veorq_u8(bits, b.bits)}; }
    // A full adder takes three instructions, for these two share b ^ c.
    static Neon parity(Neon a, Neon b, Neon c) { return a ^ (b ^ c); }
    static Neon majority(Neon a, Neon b, Neon c) {
        return {vbslq_u8((b ^ c).bits, a.bits, b.bits)};
    }
    static Neon carry(Neon a, Neon b, Neon c, Neon) { return majority(a, b, c); }
};

}  // namespace

void scan_neon(const Layout& layout, const Tile& tile, const SlicedQuery* queries, size_t n_queries,
               Scan& scan) {
    scan_tile<Twice<Neon>>(layout, tile, queries, n_queries, scan);
}

const RealKernel real_neon = real_kernel<Twice<Neon>, Neon::kBytes>();

}  // namespace hashweave
