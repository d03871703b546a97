// Random signs: the fast twin of hashweave.encoder.steps.hashed, and a closer look at its codes.
#pragma once

#include "features/features.h"

namespace hashweave {

// Write each vector's `n_bits` projections. `tail` has as many for each view, which are added
// where the vector has that view.
void project(const std::vector<Vector>& vectors, uint64_t seed, const float* tail, size_t n_bits,
             float* projections, Job& job);

// For each of some codes, the product of its signs with a query's projections, in 1,024ths of the
// sum of their sizes. Unlike Hamming distance it knows which of the query's bits were close calls.
void agree(const float* projections, size_t n_bits, const uint8_t* codes, size_t n_codes,
           int32_t* agreements);

}  // namespace hashweave
