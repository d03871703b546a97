#include "hamming/dispatch.h"

namespace hashweave {
namespace {

// The cost of avx2 is measured. The others are scaled from it by width and count of gates.
std::vector<Kernel> find_kernels() {
    std::vector<Kernel> kernels;
#if defined(__x86_64__)
    if (!HASHWEAVE_CPU_HAS("popcnt")) return kernels;
#ifdef HASHWEAVE_EMULATE_AVX512
    const bool has_avx512 = true;
#else
    const bool has_avx512 = HASHWEAVE_CPU_HAS("avx512f");
#endif
    if (has_avx512) kernels.push_back({"avx512", scan_avx512, real_avx512, 1.0});
    if (HASHWEAVE_CPU_HAS("avx2")) kernels.push_back({"avx2", scan_avx2, real_avx2, 2.2});
#elif defined(__aarch64__)
    kernels.push_back({"neon", scan_neon, real_neon, 3.2});
#endif
    kernels.push_back({"portable", scan_portable, real_portable, 4.8});
    return kernels;
}

}  // namespace

const std::vector<Kernel>& usable_kernels() {
    static const std::vector<Kernel> kernels = find_kernels();
    return kernels;
}

}  // namespace hashweave
