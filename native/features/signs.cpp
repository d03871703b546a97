#include "features/signs.h"

#include <algorithm>
#include <cmath>

namespace hashweave {
namespace {

// Vectors are scaled to this length and rounded, so that sums are exact, and fit 16 bits.
constexpr double kLength = 4096;
constexpr size_t kRowsATask = 128;

using Eight = int16_t __attribute__((vector_size(16)));

const auto kSignsOfByte = [] {
    std::array<Eight, 256> signs{};
    for (size_t byte = 0; byte < 256; ++byte) {
        for (size_t bit = 0; bit < 8; ++bit) signs[byte][bit] = byte << bit & 0x80 ? 1 : -1;
    }
    return signs;
}();

// Sixty-four signs for a column: the bits of SplitMix64 at that place.
uint64_t signs_of(uint64_t column, uint64_t word, uint64_t seed) {
    uint64_t state = ((column << 6) + word + 1) * 0x9E3779B97F4A7C15 + seed;
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9;
    state = (state ^ state >> 27) * 0x94D049BB133111EB;
    return state ^ state >> 31;
}

// To the nearest whole number, and of two to the even one, for values far below 2^51.
int32_t rounded(double value) { return int32_t(value + 0x1.8p52 - 0x1.8p52); }

void project_one(const Vector& vector, uint64_t seed, const float* tail, size_t n_bits,
                 float* projections, std::vector<Eight>& values, std::vector<double>& sums) {
    using Wrapping = uint16_t __attribute__((vector_size(16)));
    double squares = 0;
    for (const Entry& entry : vector.entries) squares += double(entry.value) * entry.value;
    const double unit = std::max(std::sqrt(squares), 1e-30) / kLength;
    values.clear();
    for (const Entry& entry : vector.entries) {
        values.push_back(Eight{} + int16_t(rounded(entry.value / unit)));
    }
    sums.resize(64 * divide_up(n_bits, 64));
    for (size_t word = 0; 64 * word < n_bits; ++word) {
        Wrapping totals[8] = {};
        for (size_t at = 0; at < values.size(); ++at) {
            const uint64_t signs = signs_of(vector.entries[at].column, word, seed);
            for (size_t byte = 0; byte < 8; ++byte) {
                totals[byte] += Wrapping(kSignsOfByte[signs >> 8 * byte & 0xFF] * values[at]);
            }
        }
        int16_t whole[64];
        std::memcpy(whole, totals, sizeof whole);
        for (size_t bit = 0; bit < 64; ++bit) sums[64 * word + bit] = whole[bit] * unit;
    }
    for (size_t view = 0; view < vector.present.size(); ++view) {
        if (!vector.present[view]) continue;
        for (size_t bit = 0; bit < n_bits; ++bit) sums[bit] += tail[view * n_bits + bit];
    }
    for (size_t bit = 0; bit < n_bits; ++bit) projections[bit] = float(sums[bit]);
}

}  // namespace

void project(const std::vector<Vector>& vectors, uint64_t seed, const float* tail, size_t n_bits,
             float* projections, Job& job) {
    double cost = 0;
    for (const Vector& vector : vectors) cost += double(vector.entries.size() * n_bits) / 32;
    job.run(divide_up(vectors.size(), kRowsATask), job.threads_for(cost), [&](size_t task) {
        std::vector<Eight> values;
        std::vector<double> sums;
        const size_t last = std::min(vectors.size(), (task + 1) * kRowsATask);
        for (size_t row = task * kRowsATask; row < last; ++row) {
            project_one(vectors[row], seed, tail, n_bits, projections + row * n_bits, values, sums);
        }
    });
}

void agree(const float* projections, size_t n_bits, const uint8_t* codes, size_t n_codes,
           int32_t* agreements) {
    // Whole numbers, so that sums are exact in any order. Each half of a byte has a table of them.
    constexpr int32_t kFiner = 256;
    const size_t width = divide_up(n_bits, 8);
    double size = 1e-30;
    for (size_t bit = 0; bit < n_bits; ++bit) size += std::abs(projections[bit]);
    std::vector<std::array<int32_t, 16>> tables(2 * width);
    int32_t total = 0;
    for (size_t half = 0; half < 2 * width; ++half) {
        for (size_t step = 1, bit = 4 * half + 3; step < 16; step *= 2, --bit) {
            const int32_t value =
                bit < n_bits ? rounded(projections[bit] / size * 1024 * kFiner) : 0;
            for (size_t at = 0; at < step; ++at) tables[half][step + at] = tables[half][at] + value;
            total += value;
        }
    }
    for (size_t row = 0; row < n_codes; ++row, codes += width) {
        int32_t ones = 0;
        for (size_t at = 0; at < width; ++at) {
            ones += tables[2 * at][codes[at] >> 4] + tables[2 * at + 1][codes[at] & 15];
        }
        agreements[row] = (2 * ones - total) / kFiner;
    }
}

}  // namespace hashweave
