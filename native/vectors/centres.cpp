#include "vectors/centres.h"

#include <algorithm>

namespace hashweave {

Centres::Centres(const float* values, size_t count, size_t width, const RealKernel& kernel)
    : count_(count),
      width_(width),
      kernel_(kernel),
      values_(count * width),
      halves_(count),
      strips_(line() / 2 * width) {
    constexpr size_t kHalf = kStripCentres / 2;
    std::fill_n(strips_.data(), strips_.size(), 0);
    for (size_t centre = 0; centre < count; ++centre) {
        uint32_t* const words = &strips_[centre / kStripCentres * width * kHalf + centre % kHalf];
        for (size_t at = 0; at < width; ++at) {
            uint32_t bits;
            std::memcpy(&bits, values + centre * width + at, 4);
            bits = (bits + 0x8000) & 0xFFFF0000;
            std::memcpy(&values_[centre * width + at], &bits, 4);
            words[at * kHalf] |= centre % kStripCentres < kHalf ? bits >> 16 : bits;
        }
        halves_[centre] = -kernel.products((*this)[centre], (*this)[centre], width).with_self / 2;
    }
}

void Centres::score(const float* points, size_t n_points, const float* offsets,
                    float* scores) const {
    kernel_.multiply(strips_.data(), line() / kStripCentres, points, n_points, width_, scores);
    for (size_t point = 0; point < n_points; ++point, scores += line()) {
        for (size_t centre = 0; centre < count_; ++centre) scores[centre] += offsets[centre];
    }
}

void Centres::assign(const float* points, size_t n_points, uint32_t* nearest, Job& job) const {
    constexpr size_t kAtOnce = 64;
    if (count_ == 1) return void(std::fill_n(nearest, n_points, 0));
    job.run(divide_up(n_points, kAtOnce), job.threads_for(n_points * cost()), [&](size_t task) {
        const size_t first = task * kAtOnce, some = std::min(kAtOnce, n_points - first);
        const Buffer<float> scores(some * line());
        score(points + first * width_, some, halves_.data(), scores.data());
        for (size_t point = 0; point < some; ++point) {
            const float* const own = &scores[point * line()];
            float best = own[0];
            uint32_t found = 0;
            for (size_t centre = 1; centre < count_; ++centre) {
                if (own[centre] > best) best = own[found = centre];
            }
            nearest[first + point] = found;
        }
    });
}

}  // namespace hashweave
