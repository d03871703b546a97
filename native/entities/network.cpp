#include "entities/network.h"

#include <cmath>

namespace hashweave {
namespace {

constexpr size_t kPairsATask = 1536, kTerms = sizeof(Terms);
// The rows that are multiplied together, and the pairs whose values stay in the nearest cache.
constexpr size_t kTileRows = 6, kPairsABlock = 4 * kTileRows;

#define INLINE [[gnu::always_inline]] inline

template <size_t kBytes>
struct Tiles {
    typedef float Floats __attribute__((vector_size(kBytes), aligned(4), may_alias));
    static constexpr size_t kLanes = kBytes / 4;

    // Each output adds its products in the order of the inputs, however wide a register is.
    template <size_t kVectors>
    INLINE static void tile(const Layer& layer, size_t column, const float* given, size_t stride,
                            const float* const* starts, float* found, bool rectify) {
        Floats sums[kTileRows][kVectors];
        for (size_t row = 0; row < kTileRows; ++row) {
            for (size_t at = 0; at < kVectors; ++at) {
                sums[row][at] = reinterpret_cast<const Floats*>(starts[row] + column)[at];
            }
        }
        const float* weights = layer.weights.data() + column;
        for (size_t input = 0; input < layer.n_inputs; ++input, weights += layer.width) {
#pragma GCC unroll 6
            for (size_t row = 0; row < kTileRows; ++row) {
                const float value = given[row * stride + input];
                for (size_t at = 0; at < kVectors; ++at) {
                    sums[row][at] += value * reinterpret_cast<const Floats*>(weights)[at];
                }
            }
        }
        for (size_t row = 0; row < kTileRows; ++row) {
            for (size_t at = 0; at < kVectors; ++at) {
                const Floats sum = sums[row][at], zero{};
                reinterpret_cast<Floats*>(found + row * layer.width + column)[at] =
                    rectify ? (sum > zero ? sum : zero) : sum;
            }
        }
    }

    // Whole tiles of rows, each added to `start(row)`.
    template <class Start>
    INLINE static void apply(const Layer& layer, size_t n_rows, const float* given, size_t stride,
                             const Start& start, float* found, bool rectify) {
        for (size_t row = 0; row < n_rows; row += kTileRows) {
            const float* starts[kTileRows];
            for (size_t at = 0; at < kTileRows; ++at) starts[at] = start(row + at);
            const float* const own = given + row * stride;
            float* const to = found + row * layer.width;
            size_t column = 0;
            for (; column + 2 * kLanes <= layer.width; column += 2 * kLanes) {
                tile<2>(layer, column, own, stride, starts, to, rectify);
            }
            if (column < layer.width) tile<1>(layer, column, own, stride, starts, to, rectify);
        }
    }
};

// It keeps its memory from block to block. A cell is a source that both rows of a pair have.
template <size_t kBytes>
class Evaluator {
  public:
    INLINE Evaluator(const Network& network, const ChosenPairs& pairs)
        : of_(network), pairs_(pairs) {}

    INLINE void block(size_t first, size_t size, const float* of_pairs, float* log_odds,
                      float* evidence) {
        const size_t n_cells = gather_cells(first, size);
        Tiles<kBytes>::apply(
            of_.terms, n_cells, terms_.data(), kTerms, [&](size_t cell) { return biases_[cell]; },
            hidden_.data(), true);
        dense(of_.describe, n_cells, hidden_.data(), of_.terms.width, described_.data(), false);
        pool(first, size, evidence);
        const size_t n_given = of_.pair.n_inputs, width = of_.pair.width;
        std::copy_n(of_pairs + first * n_given, size * n_given, whole_.data());
        dense(of_.pair, size, whole_.data(), n_given, head_.data(), false);
        Tiles<kBytes>::apply(
            of_.pooled, size, pooled_.data(), n_pooled_,
            [&](size_t pair) { return head_.data() + pair * width; }, head_.data(), true);
        dense(of_.combine, size, head_.data(), width, combined_.data(), true);
        dense(of_.decide, size, combined_.data(), of_.combine.width, decided_.data(), false);
        for (size_t at = 0; at < size; ++at) log_odds[first + at] = decided_[at * of_.decide.width];
    }

  private:
    INLINE void dense(const Layer& layer, size_t n_rows, const float* given, size_t stride,
                      float* found, bool rectify) {
        Tiles<kBytes>::apply(
            layer, n_rows, given, stride, [&](size_t) { return layer.bias.data(); }, found,
            rectify);
    }

    INLINE size_t gather_cells(size_t first, size_t size) {
        size_t n_cells = 0;
        for (size_t at = first; at < first + size; ++at) {
            const size_t start = pairs_.places[at] * pairs_.n_sources;
            for (size_t source = 0; source < pairs_.n_sources; ++source) {
                const uint8_t level = pairs_.levels[start + source] % kLevels;
                uint8_t bytes[32] = {};
                HASHWEAVE_COPY(bytes, pairs_.terms + start + source, kTerms);
                float* const to = &terms_[n_cells * kTerms];
                for (size_t term = 0; term < sizeof(bytes); ++term) to[term] = bytes[term];
                biases_[n_cells] =
                    &of_.by_level.weights[(source * kLevels + level) * of_.terms.width];
                n_cells += level != kMissing;
            }
        }
        return n_cells;
    }

    // A cell's first output is its match weight. The head is told their sum, and the mean and the
    // maximum of the other outputs.
    INLINE void pool(size_t first, size_t size, float* evidence) {
        using Floats = typename Tiles<kBytes>::Floats;
        const size_t width = of_.describe.width, n_described = of_.describe.n_outputs - 1;
        const float* cell = described_.data();
        for (size_t at = 0; at < size; ++at) {
            const uint8_t* const levels =
                pairs_.levels + pairs_.places[first + at] * pairs_.n_sources;
            size_t count = 0;
            float total = 0;
            for (size_t source = 0; source < pairs_.n_sources; ++source) {
                const bool is_present = levels[source] % kLevels != kMissing;
                const float weight = cell[count * width];
                total += evidence[(first + at) * pairs_.n_sources + source] =
                    is_present ? weight : 0;
                count += is_present;
            }
            for (size_t column = 0; column < width; column += Tiles<kBytes>::kLanes) {
                Floats sum{}, most{};
                for (size_t each = 0; each < count; ++each) {
                    const Floats own =
                        *reinterpret_cast<const Floats*>(cell + each * width + column);
                    sum += own > 0 ? own : Floats{}, most = own > most ? own : most;
                }
                *reinterpret_cast<Floats*>(&means_[column]) = sum / float(count + 1);
                *reinterpret_cast<Floats*>(&maxima_[column]) = most;
            }
            float* const pooled = &pooled_[at * n_pooled_];
            const float size_of_total = std::abs(total) / 4;
            pooled[0] = std::copysign(
                std::log(size_of_total + std::sqrt(size_of_total * size_of_total + 1)), total);
            pooled[1] = std::log(float(count + 1));
            std::copy_n(&means_[1], n_described, pooled + 2);
            std::copy_n(&maxima_[1], n_described, pooled + 2 + n_described);
            cell += count * width;
        }
    }

    using Values = std::vector<float>;
    const Network& of_;
    const ChosenPairs& pairs_;
    const size_t most_cells_ = kPairsABlock * pairs_.n_sources + kTileRows;
    const size_t n_pooled_ = of_.pooled.n_inputs;
    std::vector<const float*> biases_ =
        std::vector<const float*>(most_cells_, of_.terms.bias.data());
    Values terms_ = Values(most_cells_ * kTerms), hidden_ = Values(most_cells_ * of_.terms.width);
    Values described_ = Values(most_cells_ * of_.describe.width);
    Values means_ = Values(of_.describe.width), maxima_ = means_;
    Values pooled_ = Values(kPairsABlock * n_pooled_);
    Values whole_ = Values(kPairsABlock * of_.pair.n_inputs);
    Values head_ = Values(kPairsABlock * of_.pair.width);
    Values combined_ = Values(kPairsABlock * of_.combine.width);
    Values decided_ = Values(kPairsABlock * of_.decide.width);
};

struct Task {
    const Network& network;
    const ChosenPairs& pairs;
    size_t first, last;
    const float* of_pairs;
    float *log_odds, *evidence;
};

template <size_t kBytes>
INLINE void run(const Task& task) {
    Evaluator<kBytes> evaluator(task.network, task.pairs);
    for (size_t first = task.first; first < task.last; first += kPairsABlock) {
        evaluator.block(first, std::min(kPairsABlock, task.last - first), task.of_pairs,
                        task.log_odds, task.evidence);
    }
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void run_avx2(const Task& task) { run<32>(task); }
[[gnu::target("avx512bw")]] void run_avx512(const Task& task) { run<64>(task); }
#endif

void run_fastest(const Task& task) {
#ifdef __x86_64__
    static const bool has_avx2 = HASHWEAVE_CPU_HAS("avx2");
    static const bool has_avx512 = HASHWEAVE_CPU_HAS("avx512bw");
    if (has_avx512) return run_avx512(task);
    if (has_avx2) return run_avx2(task);
#endif
    run<16>(task);
}

}  // namespace

Layer::Layer(const float* matrix, size_t n_rows, size_t n_outputs, bool has_bias)
    : n_inputs(n_rows - has_bias),
      n_outputs(n_outputs),
      width(divide_up(n_outputs, kLanes) * kLanes),
      weights(n_inputs * width),
      bias(width) {
    for (size_t row = 0; row < n_rows; ++row) {
        float* const to = row < n_inputs ? &weights[row * width] : bias.data();
        std::copy_n(matrix + row * n_outputs, n_outputs, to);
    }
}

bool Network::fits(size_t n_of_pair) const {
    return terms.n_inputs == kTerms && by_level.n_outputs == terms.n_outputs &&
           describe.n_inputs == terms.n_outputs && pooled.n_inputs == 2 * describe.n_outputs &&
           pair.n_inputs == n_of_pair && pair.n_outputs == pooled.n_outputs &&
           combine.n_inputs == pair.n_outputs && decide.n_inputs == combine.n_outputs;
}

void judge_pairs(const Network& network, const ChosenPairs& pairs, const float* of_pairs,
                 float* log_odds, float* evidence, Job& job) {
    const double cost = 80.0 * double(pairs.size * (pairs.n_sources + 3));
    job.run(divide_up(pairs.size, kPairsATask), job.threads_for(cost), [&](size_t task) {
        const size_t first = task * kPairsATask, last = std::min(pairs.size, first + kPairsATask);
        run_fastest({network, pairs, first, last, of_pairs, log_odds, evidence});
    });
}

}  // namespace hashweave
