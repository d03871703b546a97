// A real-valued query, rounded to the whole weights that the weighted scan takes.
#pragma once

#include "common/memory.h"
#include "hamming/kernels/kernel.h"

namespace hashweave {

class Weights {
  public:
    // The least step at which values fit in `n_digits` binary digits and their sums in a counter.
    static float least_step(Sizes sizes, size_t count, uint32_t n_digits);

    // Round `values` to multiples of `step`, and cut them off at what `n_digits` can hold. The
    // multiples are also written to `whole`.
    Weights(const RealKernel& kernel, const float* values, size_t count, float step,
            uint32_t n_digits, float* whole);

    // Make the kernel's value `unit` times the weights' product with a row's signs, plus `extra`.
    void set_scale(float unit, float extra);

    // List the planes for a column in which they lie `step` bytes apart.
    void lay_out(size_t step, size_t zero_plane);

    const WeightedQuery& query() const { return query_; }

  private:
    const RealKernel& kernel_;
    size_t n_words_;
    Buffer<uint64_t> listed_;  // a bit for each plane, in `n_words_` for each of the query's lists
    Buffer<uint32_t> planes_;
    WeightedQuery query_{};
    int total_ = 0;
};

}  // namespace hashweave
