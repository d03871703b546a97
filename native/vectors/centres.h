// The centres of partitions, cut to the high 16 bits of each float so that half as much is read.
#pragma once

#include <vector>

#include "common/job.h"
#include "common/memory.h"
#include "hamming/dispatch.h"

namespace hashweave {

class Centres {
  public:
    Centres(const float* values, size_t count, size_t width, const RealKernel& kernel);

    size_t count() const { return count_; }
    const float* operator[](size_t centre) const { return &values_[centre * width_]; }

    // Minus half of each centre's squared length. Added to products, they rank by distance.
    const std::vector<float>& halves() const { return halves_; }

    // Each point's product with each centre plus that centre's offset, in a `line()` for each
    // point.
    void score(const float* points, size_t n_points, const float* offsets, float* scores) const;
    size_t line() const { return divide_up(count_, kStripCentres) * kStripCentres; }

    // The centre nearest to each point; of several, the first.
    void assign(const float* points, size_t n_points, uint32_t* nearest, Job& job) const;

    // Nanoseconds to score one of many points.
    double cost() const { return 0.02 * line() * width_; }

  private:
    size_t count_, width_;
    const RealKernel& kernel_;
    std::vector<float> values_, halves_;
    Buffer<uint32_t> strips_;
};

}  // namespace hashweave
