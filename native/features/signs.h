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

// For each of some codes, the product of its signs with a query's projections, in 1,024ths of the
// sum of their sizes. Unlike Hamming distance it knows which of the query's bits were close calls.
void agree(const float* projections, size_t n_bits, const uint8_t* codes, size_t n_codes,
           int32_t* agreements);

}  // namespace hashweave
