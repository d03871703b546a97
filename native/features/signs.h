// Random signs: the fast twin of hashweave.encoder.steps.hashed, and a closer look at its codes.
#pragma once

#include "features/features.h"

namespace hashweave {

struct Signs {
    uint64_t seed;
    const float* tail;  // `n_bits` for each view, which are added where a vector has that view
    size_t n_bits;
};

// Write each vector's projections.
void project(const std::vector<Vector>& vectors, const Signs& signs, float* projections, Job& job);

// Write each row's code, with a one for each projection above `tolerance`, and whether it has any
// view. No vector leaves the processor's cache.
void encode(const Features& features, const Batch& batch, const Signs& signs, float tolerance,
            uint8_t* codes, uint8_t* usable, Job& job);

// The product of a code's signs with a query's projections, in 1,024ths of the sum of their sizes.
// Unlike Hamming distance it knows which of the query's bits were close calls.
class Agreements {
  public:
    Agreements(const float* projections, size_t n_bits);

    int32_t with(const uint8_t* code) const {
        int32_t ones = 0;
        for (size_t at = 0; at < tables_.size(); at += 2, ++code) {
            ones += tables_[at][*code >> 4] + tables_[at + 1][*code & 15];
        }
        return (2 * ones - total_) / kFiner;
    }

  private:
    // Whole numbers, so that sums are exact in any order. Each half of a byte has a table of them.
    static constexpr int32_t kFiner = 256;
    std::vector<std::array<int32_t, 16>> tables_;
    int32_t total_ = 0;
};

}  // namespace hashweave
