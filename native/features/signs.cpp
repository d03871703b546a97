#include "features/signs.h"

#include <algorithm>
#include <cmath>

#ifdef __x86_64__
#include <immintrin.h>
#define HASHWEAVE_MASKED_ADDS __attribute__((target("avx512bw,avx512dq,avx512vl")))
#endif

namespace hashweave {
namespace {

// Vectors are scaled to this length and rounded, so that sums are exact, and fit 16 bits.
constexpr double kLength = 4096;
constexpr size_t kRowsATask = 256, kWords = 4;

using Eight = int16_t __attribute__((vector_size(16)));

const auto kSignsOfByte = [] {
    std::array<Eight, 256> signs{};
    for (size_t byte = 0; byte < 256; ++byte) {
        for (size_t bit = 0; bit < 8; ++bit) signs[byte][bit] = byte << bit & 0x80 ? 1 : -1;
    }
    return signs;
}();

// A word of sixty-four signs for a column: the bits of SplitMix64 at that place.
constexpr uint64_t kStep = 0x9E3779B97F4A7C15;

uint64_t state_of(uint64_t column, uint64_t word, uint64_t seed) {
    return ((column << 6) + word + 1) * kStep + seed;
}

template <class States>
[[gnu::always_inline]] inline void mix(States& state) {
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9;
    state = (state ^ state >> 27) * 0x94D049BB133111EB;
    state ^= state >> 31;
}

// To the nearest whole number, and of two to the even one, for values far below 2^51.
int32_t rounded(double value) { return int32_t(value + 0x1.8p52 - 0x1.8p52); }

struct SparseVector {
    const uint32_t* columns;
    const float* values;
    size_t size;
};

// The sums for `kWords` words of signs from `first` on. They wrap round as NumPy's do.
void add_signs(const SparseVector& entries, const int16_t* values, size_t first, uint64_t seed,
               int16_t* sums) {
    using Wrapping = uint16_t __attribute__((vector_size(16)));
    for (size_t word = 0; word < kWords; ++word) {
        Wrapping totals[8] = {};
        for (size_t at = 0; at < entries.size; ++at) {
            uint64_t signs = state_of(entries.columns[at], first + word, seed);
            mix(signs);
            const Eight value = Eight{} + values[at];
            for (size_t byte = 0; byte < 8; ++byte) {
                totals[byte] += Wrapping(kSignsOfByte[signs >> 8 * byte & 0xFF] * value);
            }
        }
        std::memcpy(sums + 64 * word, totals, sizeof totals);
    }
}

#ifdef HASHWEAVE_MASKED_ADDS
// The same, as twice the sum of the values whose sign is a plus, less the sum of all.
HASHWEAVE_MASKED_ADDS void add_signs_by_masks(const SparseVector& entries, const int16_t* values,
                                              size_t first, uint64_t seed, int16_t* sums) {
    using States = uint64_t __attribute__((vector_size(64)));
    using Sums = int16_t __attribute__((vector_size(64)));
    constexpr size_t kAtOnce = 64;
    Sums plus[2 * kWords] = {};
    uint32_t masks[kWords][kAtOnce][2], all = 0;
    for (size_t start = 0; start < entries.size; start += kAtOnce) {
        const size_t size = std::min(kAtOnce, entries.size - start);
        for (size_t at = 0; at < size; at += 8) {
            const __m256i columns =
                _mm256_maskz_loadu_epi32(low_bits(size - at), entries.columns + start + at);
            const States steps = States(_mm512_maskz_cvtepu32_epi64(0xFF, columns)) * (kStep << 6);
            for (size_t word = 0; word < kWords; ++word) {
                States states = steps + state_of(0, first + word, seed);
                mix(states);
                std::memcpy(masks[word][at], &states, sizeof states);
            }
        }
        for (size_t at = 0; at < size; ++at) {
            const __m512i value = _mm512_set1_epi16(values[start + at]);
            for (size_t half = 0; half < 2 * kWords; ++half) {
                const __m512i sum = __m512i(plus[half]);
                plus[half] =
                    Sums(_mm512_mask_add_epi16(sum, masks[half / 2][at][half % 2], sum, value));
            }
        }
    }
    for (size_t at = 0; at < entries.size; ++at) all += uint32_t(values[at]);
    // A byte's first sign is its high bit.
    const __m512i reversed = _mm512_set4_epi64(0x0100030205040706, 0x09080B0A0D0C0F0E,
                                               0x0100030205040706, 0x09080B0A0D0C0F0E);
    for (size_t half = 0; half < 2 * kWords; ++half) {
        const __m512i twice =
            _mm512_shuffle_epi8(_mm512_slli_epi16(__m512i(plus[half]), 1), reversed);
        _mm512_storeu_si512(sums + 32 * half,
                            _mm512_sub_epi16(twice, _mm512_set1_epi16(int16_t(all))));
    }
}
#endif

// Projects one vector after another.
class Projector {
  public:
    explicit Projector(const Signs& signs)
        : signs_(signs), sums_(kAtOnce * divide_up(signs.n_bits, kAtOnce)) {}

    void operator()(const SparseVector& entries, const std::vector<uint8_t>& present,
                    float* projections) {
#ifdef HASHWEAVE_MASKED_ADDS
        static const bool has_masks = HASHWEAVE_CPU_HAS("avx512bw");
        if (has_masks) return project_by_masks(entries, present, projections);
#endif
        project<add_signs>(entries, present, projections);
    }

  private:
    static constexpr size_t kAtOnce = 64 * kWords;

    template <auto add>
    [[gnu::always_inline]] void project(const SparseVector& entries,
                                        const std::vector<uint8_t>& present, float* projections) {
        const size_t n_bits = signs_.n_bits, size = entries.size;
        const double unit =
            std::max(std::sqrt(squared_length(entries.values, size)), 1e-30) / kLength;
        const double scale = 1 / unit;
        values_.resize(size);
        int16_t* const values = values_.data();
        double* const sums = sums_.data();
        for (size_t at = 0; at < size; ++at)
            values[at] = int16_t(rounded(entries.values[at] * scale));
        for (size_t word = 0; 64 * word < n_bits; word += kWords) {
            int16_t whole[kAtOnce];
            add(entries, values, word, signs_.seed, whole);
            for (size_t bit = 0; bit < kAtOnce; ++bit) sums[64 * word + bit] = whole[bit] * unit;
        }
        for (size_t view = 0; view < present.size(); ++view) {
            if (!present[view]) continue;
            for (size_t bit = 0; bit < n_bits; ++bit) sums[bit] += signs_.tail[view * n_bits + bit];
        }
        for (size_t bit = 0; bit < n_bits; ++bit) projections[bit] = float(sums[bit]);
    }

#ifdef HASHWEAVE_MASKED_ADDS
    HASHWEAVE_MASKED_ADDS void project_by_masks(const SparseVector& entries,
                                                const std::vector<uint8_t>& present,
                                                float* projections) {
        project<add_signs_by_masks>(entries, present, projections);
    }
#endif

    const Signs& signs_;
    std::vector<int16_t> values_;
    std::vector<double> sums_;
};

}  // namespace

void project(const std::vector<Vector>& vectors, const Signs& signs, float* projections, Job& job) {
    double cost = 0;
    for (const Vector& vector : vectors) cost += double(vector.entries.size() * signs.n_bits) / 32;
    job.run(divide_up(vectors.size(), kRowsATask), job.threads_for(cost), [&](size_t task) {
        Projector project_one(signs);
        std::vector<uint32_t> columns;
        std::vector<float> values;
        const size_t last = std::min(vectors.size(), (task + 1) * kRowsATask);
        for (size_t row = task * kRowsATask; row < last; ++row) {
            columns.clear(), values.clear();
            for (const Entry& entry : vectors[row].entries)
                columns.push_back(entry.column), values.push_back(entry.value);
            project_one({columns.data(), values.data(), values.size()}, vectors[row].present,
                        projections + row * signs.n_bits);
        }
    });
}

void encode(const Features& features, const Batch& batch, const Signs& signs, float tolerance,
            uint8_t* codes, uint8_t* usable, Job& job) {
    const size_t width = divide_up(signs.n_bits, 8);
    job.run(divide_up(batch.n_rows, kRowsATask), job.threads_for(batch.cost()), [&](size_t task) {
        Projector project_one(signs);
        std::vector<float> projections(8 * width, tolerance);
        std::vector<uint8_t> bits(8 * width);
        const auto encode_one = [&](size_t row, const RowVector& vector) {
            const Tally& entries = vector.row;
            project_one({entries.columns(), entries.values(), entries.size()}, vector.present,
                        projections.data());
            std::transform(projections.begin(), projections.end(), bits.begin(),
                           [=](float value) { return value > tolerance; });
            for (size_t at = 0; at < width; ++at) {
                // The product gathers eight bytes' low bits, with the first byte's highest.
                codes[row * width + at] =
                    uint8_t(load_word(&bits[8 * at]) * 0x8040201008040201 >> 56);
            }
            usable[row] = std::count(vector.present.begin(), vector.present.end(), 1) > 0;
        };
        const size_t last = std::min(batch.n_rows, (task + 1) * kRowsATask);
        features.each_vector(batch, task * kRowsATask, last, encode_one);
    });
}

Agreements::Agreements(const float* projections, size_t n_bits)
    : tables_(2 * divide_up(n_bits, 8)) {
    double size = 1e-30;
    for (size_t bit = 0; bit < n_bits; ++bit) size += std::abs(projections[bit]);
    for (size_t half = 0; half < tables_.size(); ++half) {
        for (size_t step = 1, bit = 4 * half + 3; step < 16; step *= 2, --bit) {
            const int32_t value =
                bit < n_bits ? rounded(projections[bit] / size * 1024 * kFiner) : 0;
            for (size_t at = 0; at < step; ++at)
                tables_[half][step + at] = tables_[half][at] + value;
            total_ += value;
        }
    }
}

}  // namespace hashweave
