#include "common/memory.h"

#include <algorithm>

namespace hashweave {
namespace {

// Less than any block of codes, so it needs no alignment, and malloc is the quicker.
constexpr size_t kTiny = 512;
constexpr size_t kHugePage = 2 << 20;
// Asking the system costs tens of microseconds, which only a large request can afford.
constexpr size_t kAlwaysFits = 64 << 20;
// A hit at its worst: in a growing list, in that list's copy, and in the result.
constexpr size_t kBytesPerHit = 48;

}  // namespace

void require_memory(size_t n_bytes) {
    if (n_bytes > kAlwaysFits && n_bytes > available_memory()) throw std::bad_alloc();
}

void* allocate(size_t n_bytes) {
    require_memory(n_bytes);
    const bool huge = n_bytes >= kHugePage;
    const size_t alignment = huge ? kHugePage : n_bytes < kTiny ? 1 : 2 * kCacheLine;
    void* memory = allocate_aligned(std::max<size_t>(n_bytes, 1), alignment);
    if (!memory) throw std::bad_alloc();
    if (huge) prefer_huge_pages(memory, n_bytes);
    return memory;
}

void HitAllowance::take(size_t count) {
    const size_t taken = taken_ += count;
    if (taken <= kAlwaysFits / kBytesPerHit) return;
    if (!limit_) limit_ = available_memory() / kBytesPerHit;
    if (taken > limit_) throw std::bad_alloc();
}

}  // namespace hashweave
