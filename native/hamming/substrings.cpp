#include "hamming/substrings.h"

#include <array>

namespace hashweave {
namespace {

constexpr size_t kRowsBetweenPolls = 1 << 18;

// Both passes of the counting sort write all over arrays that no cache holds, so they prefetch.
constexpr size_t kAhead = 24;

template <size_t kHalves>
void place_rows(Substring substring, const uint64_t* codes, size_t n_words, size_t n_rows,
                size_t n_halves, uint32_t* next, uint32_t* entries, Job& job) {
    const size_t halves = kHalves == SIZE_MAX ? n_halves : kHalves;
    const auto key = [&](size_t row) { return substring.key(codes + row * n_words); };
    for (size_t row = 0; row < n_rows; ++row) {
        if (row + 2 * kAhead < n_rows) {
            prefetch_to_write(next + key(row + 2 * kAhead));
            prefetch_to_write(entries + next[key(row + kAhead)] * (halves + 1));
        }
        uint32_t* entry = entries + next[key(row)]++ * (halves + 1);
        entry[0] = row;
        std::memcpy(entry + 1, codes + row * n_words, 4 * halves);
        if (row % kRowsBetweenPolls == 0) job.poll();
    }
}

}  // namespace

Substrings::Substrings(uint32_t n_bits, uint32_t count, uint32_t max_width) {
    uint32_t first_bit = 0;
    for (uint32_t table = 0; table < count; ++table) {
        const uint32_t width = n_bits / count + (table < n_bits % count);
        push_back({first_bit, std::min({width, max_width, kMaxSubstringBits})});
        first_bit += width;
    }
}

uint32_t Substrings::times_found(uint32_t last_step, const uint64_t* a, const uint64_t* b) const {
    uint32_t times = 0;
    for (uint32_t table = 0; table < size(); ++table) {
        times += (*this)[table].distance(a, b) * size() + table <= last_step;
    }
    return times;
}

Substrings::Extent Substrings::extent(uint32_t last_step) const {
    Extent extent{0, 0};
    for (uint32_t table = 0; table < size(); ++table) {
        const Substring substring = (*this)[table];
        double n_buckets = 0;
        for (uint32_t n = 0; n <= substring.width && n * size() + table <= last_step; ++n) {
            n_buckets += choose(substring.width, n);
        }
        extent.n_buckets += n_buckets;
        extent.share_of_rows += n_buckets / substring.n_keys();
    }
    return extent;
}

double choose(uint32_t width, uint32_t count) {
    static constexpr auto kPascal = [] {
        std::array<std::array<uint32_t, kMaxSubstringBits + 1>, kMaxSubstringBits + 1> rows{};
        for (size_t n = 0; n <= kMaxSubstringBits; ++n) {
            rows[n][0] = 1;
            for (size_t k = 1; k <= n; ++k) rows[n][k] = rows[n - 1][k - 1] + rows[n - 1][k];
        }
        return rows;
    }();
    return count > width ? 0 : kPascal[width][count];
}

Buckets::Buckets(Substring substring, const uint64_t* codes, size_t n_words, size_t n_rows,
                 size_t n_halves, Job& job)
    : starts(substring.n_keys() + 2), entries(n_rows * (n_halves + 1)) {
    // Counting two places up leaves each bucket's start one place up, and filling moves it home.
    std::fill_n(starts.data(), starts.size(), 0);
    uint32_t* const counts = starts.data() + 2;
    const auto key = [&](size_t row) { return substring.key(codes + row * n_words); };
    for (size_t row = 0; row < n_rows; ++row) {
        if (row + kAhead < n_rows) prefetch_to_write(counts + key(row + kAhead));
        ++counts[key(row)];
        if (row % kRowsBetweenPolls == 0) job.poll();
    }
    uint32_t total = 0;
    for (size_t at = 0; at < substring.n_keys(); ++at) counts[at] = total += counts[at];

    const auto place = n_halves == 0   ? place_rows<0>
                       : n_halves == 1 ? place_rows<1>
                       : n_halves == 2 ? place_rows<2>
                                       : place_rows<SIZE_MAX>;
    place(substring, codes, n_words, n_rows, n_halves, starts.data() + 1, entries.data(), job);
}

}  // namespace hashweave
