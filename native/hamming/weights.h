// A real-valued query, rounded to the whole weights that the weighted scan takes.
#pragma once

#include <vector>

#include "hamming/kernels/kernel.h"

namespace hashweave {

class Weights {
  public:
    static float largest(const float* values, size_t count);

    // The least step at which `values` fit in `n_digits` binary digits and their sums in a counter.
    static float least_step(const float* values, size_t count, uint32_t n_digits);

    // Round `values` to multiples of `step`, and cut them off at what `n_digits` can hold.
    Weights(const float* values, size_t count, float step, uint32_t n_digits);

    // The query points into `planes_`, which a move keeps in place and a copy would not.
    Weights(Weights&&) = default;

    // Make the kernel's value `unit` times the weights' product with a row's signs, plus `extra`.
    void set_scale(float unit, float extra);

    // List the planes for a column in which they lie `step` bytes apart.
    void lay_out(size_t step, size_t zero_plane);

    const std::vector<int>& whole() const { return whole_; }
    const WeightedQuery& query() const { return query_; }

  private:
    std::vector<int> whole_;
    std::vector<uint32_t> planes_;
    WeightedQuery query_{};
    int total_ = 0;
};

}  // namespace hashweave
