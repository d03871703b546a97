#include "common/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>

namespace hashweave {
namespace {

// Less than any block of codes, so it needs no alignment, and malloc is the quicker.
constexpr size_t kTiny = 512;
constexpr size_t kHugePage = 2 << 20;
// Asking the system costs tens of microseconds, which only a large request can afford.
constexpr size_t kAlwaysFits = 64 << 20;
// A hit at its worst: in a growing list, in that list's copy, and in the result.
constexpr size_t kBytesPerHit = 48;

// The number after `label` on the first line of a file that starts with it.
std::optional<size_t> read_number(const char* path, const char* label = "") {
    std::FILE* file = std::fopen(path, "r");
    if (!file) return std::nullopt;
    std::optional<size_t> found;
    const size_t length = std::strlen(label);
    char line[256];
    while (!found && std::fgets(line, sizeof line, file)) {
        size_t number;
        if (!std::strncmp(line, label, length) && std::sscanf(line + length, "%zu", &number) == 1) {
            found = number;
        }
    }
    std::fclose(file);
    return found;
}

// File pages can be dropped, so only anonymous memory counts against a container's limit.
size_t room_in_container(const char* limit_path, const char* usage_path, const char* label) {
    const auto limit = read_number(limit_path);
    if (!limit) return SIZE_MAX;
    return *limit - std::min(*limit, read_number(usage_path, label).value_or(0));
}

}  // namespace

size_t available_memory() {
    const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:");
    return std::min({
        kibibytes ? *kibibytes * 1024 : size_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE),
        room_in_container("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon "),
        room_in_container("/sys/fs/cgroup/memory/memory.limit_in_bytes",
                          "/sys/fs/cgroup/memory/memory.stat", "total_rss "),
    });
}

void require_memory(size_t n_bytes) {
    if (n_bytes > kAlwaysFits && n_bytes > available_memory()) throw std::bad_alloc();
}

void* allocate(size_t n_bytes) {
    require_memory(n_bytes);
    if (n_bytes < kTiny) {
        if (void* memory = std::malloc(n_bytes + 1)) return memory;
    }
    const bool huge = n_bytes >= kHugePage;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? kHugePage : 2 * kCacheLine, std::max<size_t>(n_bytes, 1))) {
        throw std::bad_alloc();
    }
#ifdef MADV_HUGEPAGE
    if (huge) madvise(memory, n_bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void HitAllowance::take(size_t count) {
    const size_t taken = taken_ += count;
    if (taken <= kAlwaysFits / kBytesPerHit) return;
    if (!limit_) limit_ = available_memory() / kBytesPerHit;
    if (taken > limit_) throw std::bad_alloc();
}

}  // namespace hashweave
