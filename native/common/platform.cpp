#include "common/platform.h"

#ifdef _WIN32
#include <malloc.h>
#include <windows.h>
#else
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <thread>

namespace hashweave {

using std::size_t;

#ifdef _WIN32

void* allocate_aligned(size_t n_bytes, size_t alignment) {
    return _aligned_malloc(n_bytes, std::max(alignment, alignof(std::max_align_t)));
}

void deallocate(void* memory) noexcept { _aligned_free(memory); }

size_t available_memory() {
    MEMORYSTATUSEX status{};
    status.dwLength = sizeof status;
    return GlobalMemoryStatusEx(&status) ? status.ullAvailPhys : SIZE_MAX;
}

#else

namespace {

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

void* allocate_aligned(size_t n_bytes, size_t alignment) {
    if (alignment <= alignof(std::max_align_t)) return std::malloc(n_bytes);
    void* memory;
    return posix_memalign(&memory, alignment, n_bytes) ? nullptr : memory;
}

void deallocate(void* memory) noexcept { std::free(memory); }

size_t available_memory() {
    const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:");
    return std::min({
        kibibytes ? *kibibytes * 1024 : size_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE),
        room_in_container("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon "),
        room_in_container("/sys/fs/cgroup/memory/memory.limit_in_bytes",
                          "/sys/fs/cgroup/memory/memory.stat", "total_rss "),
    });
}

#endif

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t n_bytes) {
#ifdef MADV_HUGEPAGE
    madvise(memory, n_bytes, MADV_HUGEPAGE);
#endif
}

size_t allowed_cores() {
#ifdef __linux__
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) return CPU_COUNT(&allowed);
#endif
    return std::thread::hardware_concurrency();
}

}  // namespace hashweave
