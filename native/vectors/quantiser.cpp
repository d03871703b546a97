#include "vectors/quantiser.h"

#include <cmath>
#include <stdexcept>

#include "hamming/bits.h"

namespace hashweave {

Quantiser::Quantiser(Metric metric, std::vector<float> origin, std::vector<std::int32_t> shuffles,
                     size_t n_bits, const float* centres, size_t n_centres, const Kernel& kernel)
    : metric_(metric),
      n_bits_(n_bits),
      kernel_(kernel),
      origin_(std::move(origin)),
      rotated_origin_(origin_),
      centres_(centres, n_centres, n_bits, kernel.real) {
    if (n_bits < std::max<size_t>(64, width()) || n_bits > 1 << (kSumLevels - 2) || !n_centres) {
        throw std::invalid_argument("the quantiser has an impossible shape");
    }
    for (const std::int32_t place : shuffles) {
        places_.push_back(place < 0 ? ~place : place);
        signs_.push_back(place < 0 ? -1 : 1);
        if (places_.back() >= n_bits) throw std::invalid_argument("the rotation is out of range");
    }
    rotated_origin_.resize(n_bits);
    rotate(rotated_origin_.data(), Buffer<float>(n_bits).data());
    offsets_ = centres_.halves();
    for (size_t at = 0; metric == Metric::kInnerProduct && at < n_centres; ++at) {
        offsets_[at] =
            kernel.real.products(rotated_origin_.data(), centres_[at], n_bits).with_query;
    }
}

void Quantiser::rotate(float* point, float* scratch) const {
    float *from = point, *to = scratch;
    for (size_t first = 0; first < places_.size(); first += n_bits_, std::swap(from, to)) {
        kernel_.real.turn(from, &places_[first], &signs_[first], n_bits_, to);
    }
    if (from != point) std::copy_n(from, n_bits_, point);
}

void Quantiser::place(const float* vectors, size_t count, bool as_unit, bool moved,
                      float* points) const {
    const size_t n_values = width();
    const float least = metric_ == Metric::kCosine ? 1e-31f : 0, share = moved;
    const Buffer<float> scratch(n_bits_);
    for (; count; --count, vectors += n_values, points += n_bits_) {
        const float square = kernel_.real.products(vectors, vectors, n_values).with_self;
        if (!(least <= square && square <= 1e31f)) throw BadVector{};
        const float factor = as_unit && square > 0 ? 1 / std::sqrt(square) : 1;
        for (size_t at = 0; at < n_values; ++at) {
            points[at] = vectors[at] * factor - share * origin_[at];
        }
        std::fill(points + n_values, points + n_bits_, 0.0f);
        rotate(points, scratch.data());
    }
}

void Quantiser::place_rows(const float* vectors, size_t count, float* points) const {
    place(vectors, count, metric_ == Metric::kCosine, metric_ != Metric::kInnerProduct, points);
}

void Quantiser::place_queries(const float* vectors, size_t count, float* points) const {
    place(vectors, count, metric_ != Metric::kEuclidean, true, points);
}

// The point becomes its residual, and the `n_bits` floats after it are overwritten.
void Quantiser::encode_point(float* point, uint32_t partition, uint8_t* code) const {
    const float* const centre = centres_[partition];
    const auto products = kernel_.real.products;
    float* const signs = point + n_bits_;
    for (size_t at = 0; at < n_bits_; ++at) {
        point[at] -= centre[at];
        signs[at] = point[at] > 0 ? 1 : -1;
    }
    const auto [sizes, square] = products(signs, point, n_bits_);
    Code numbers{partition, sizes > 0 ? square / sizes : 0, 0};
    numbers.shift = metric_ == Metric::kInnerProduct
                        ? products(rotated_origin_.data(), point, n_bits_).with_query
                        : -numbers.scale * products(centre, signs, n_bits_).with_query - square / 2;
    std::memcpy(code, &numbers, sizeof numbers);
    for (size_t first = 0; first < n_bits_; first += 8) {
        uint32_t byte = 0;
        for (size_t at = first; at < first + 8; ++at)
            byte += byte + (at < n_bits_ && point[at] > 0);
        code[sizeof numbers + first / 8] = byte;
    }
}

void Quantiser::encode(const float* vectors, size_t count, uint8_t* codes, Job& job) const {
    constexpr size_t kAtOnce = 64;
    const size_t n_threads = job.threads_for(count * (centres_.cost() + 5.0 * n_bits_));
    job.run(divide_up(count, kAtOnce), n_threads, [&](size_t task) {
        const size_t first = task * kAtOnce, some = std::min(kAtOnce, count - first);
        const Buffer<float> points((some + 1) * n_bits_);
        uint32_t partitions[kAtOnce];
        place_rows(vectors + first * width(), some, points.data());
        centres_.assign(points.data(), some, partitions, job);
        // Backwards, so that each point has the room of the next for its signs.
        for (size_t row = some; row-- > 0;) {
            encode_point(&points[row * n_bits_], partitions[row],
                         codes + (first + row) * code_bytes());
        }
    });
}

Scoring::Scoring(const Quantiser& quantiser, const float* query, float square)
    : metric_(quantiser.metric()), square_(square) {
    if (metric_ != Metric::kInnerProduct) return;
    length_ =
        std::sqrt(quantiser.kernel().real.products(query, query, quantiser.width()).with_self);
}

float Scoring::score(float merit) const {
    if (metric_ == Metric::kInnerProduct) return merit * length_;
    const float away = std::max(square_ - 2 * merit, 0.0f);
    return metric_ == Metric::kCosine ? std::max(1 - away / 2, -1.0f) : std::sqrt(away);
}

float Scoring::merit(float score) const {
    if (metric_ == Metric::kInnerProduct) return length_ ? score / length_ : INFINITY;
    return square_ / 2 - (metric_ == Metric::kCosine ? 1 - score : score * score / 2);
}

}  // namespace hashweave
