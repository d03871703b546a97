#include "vectors/originals.h"

#include <cmath>

namespace hashweave {

Originals::Originals(const Quantiser& quantiser, std::vector<Run> runs)
    : metric_(quantiser.metric()),
      width_(quantiser.width()),
      kernel_(quantiser.kernel().real),
      runs_(std::move(runs)) {
    for (const Run& run : runs_) ends_.push_back(n_rows() + run.n_rows);
}

inline Originals::Place Originals::find(size_t row) const {
    // Nearly all rows are in the first run.
    const size_t number = !ends_.empty() && row < ends_[0]
                              ? 0
                              : std::upper_bound(ends_.begin(), ends_.end(), row) - ends_.begin();
    const Run& run = runs_.at(number);
    return {run.start + (row + run.n_rows - ends_[number]) * (width_ + run.is_sealed),
            run.is_sealed};
}

const float* Originals::checked(size_t row) const {
    const auto [vector, is_sealed] = find(row);
    if (is_sealed) {
        const uint32_t seal = kernel_.checksum(vector, width_, row);
        if (std::memcmp(&seal, vector + width_, sizeof seal)) throw DamagedVector{row};
    }
    return vector;
}

void Originals::rescore(const float* query, Rank* ranks, size_t count, Job& job,
                        const std::vector<Rank>& next) const {
    // Every row is a miss in the caches, so some kilobytes of them are kept on their way. Their two
    // ends go earlier still, to find their pages.
    const size_t n_bytes = 4 * width_, n_ahead = 1 + 8000 / n_bytes, end = count + next.size();
    const auto fetch = [&](size_t at, size_t step) {
        const float* const vector =
            find(uint32_t(at < count ? ranks[at] : next[at - count])).vector;
        const auto* const bytes = reinterpret_cast<const uint8_t*>(vector);
        for (size_t byte = 0; byte < n_bytes; byte += step) prefetch(bytes + byte);
        prefetch(bytes + n_bytes);
    };
    const float length = std::sqrt(kernel_.products(query, query, width_).with_self);
    for (size_t at = 0, found = 0, fetched = 0; at < count; ++at) {
        while (found < std::min(end, at + n_ahead + 6)) fetch(found++, n_bytes);
        while (fetched < std::min(end, at + n_ahead)) fetch(fetched++, kCacheLine);
        const uint32_t row = uint32_t(ranks[at]);
        const float* const vector = checked(row);
        float merit;
        if (metric_ == Metric::kEuclidean) {
            merit = -std::sqrt(kernel_.squared_distance(query, vector, width_));
        } else {
            const auto [product, square] = kernel_.products(query, vector, width_);
            merit = metric_ == Metric::kInnerProduct
                        ? product
                        : std::clamp(product / (length * std::sqrt(square)), -1.0f, 1.0f);
        }
        ranks[at] = make_rank(merit, row);
        if (at % 4096 == 4095) job.poll();
    }
}

void Originals::read(size_t row, bool sealed, float* vector) const {
    std::copy_n(checked(row), width_, vector);
    if (!sealed) return;
    const uint32_t seal = kernel_.checksum(vector, width_, row);
    std::memcpy(vector + width_, &seal, sizeof seal);
}

}  // namespace hashweave
