#include "hamming/kernels/weighted.h"

namespace hashweave {
namespace {

// Two plain 64-bit words. The compiler joins them in one register where every CPU of the target
// has one, as with SSE2 on x86-64.
struct Words {
    static constexpr size_t kBytes = 16;
    static constexpr bool kThreeInputs = false;
    using Bits = uint64_t __attribute__((vector_size(kBytes)));
    Bits bits;

    static Words load(const uint8_t* from) {
        Words words;
        HASHWEAVE_COPY(&words.bits, from, kBytes);
        return words;
    }
    static Words fill(uint32_t half) {
        const uint64_t word = uint64_t{half} << 32 | half;
        return {Bits{word, word}};
    }
    void store(uint64_t* to) const { HASHWEAVE_COPY(to, &bits, kBytes); }
    bool any() const { return (bits[0] | bits[1]) != 0; }
    Words operator&(Words b) const { return {bits & b.bits}; }
    Words operator|(Words b) const { return {bits | b.bits}; }
    Words operator^(Words b) const { return {bits ^ b.bits}; }
    Words and_not(Words b) const { return {bits & ~b.bits}; }
};

}  // namespace

void scan_portable(const Layout& layout, const Tile& tile, const SlicedQuery* queries,
                   size_t n_queries, Scan& scan) {
    scan_tile<Words>(layout, tile, queries, n_queries, scan);
}

const RealKernel real_portable = real_kernel<Words, Words::kBytes>();

}  // namespace hashweave
