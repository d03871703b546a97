// Searching binary codes with queries that keep their real values.
#pragma once

#include "hamming/dispatch.h"
#include "hamming/mask.h"
#include "hamming/shortlist.h"
#include "hamming/store.h"

namespace hashweave {

// The `k` rows whose signs have the highest product with each query of `n_bits` finite values.
// A query is first rounded to multiples of a power of two, with sizes of up to 127 of those.
Ranked search_real(const Store& store, const Kernel& kernel, const float* queries, size_t n_queries,
                   size_t k, Mask& mask, Job& job);

}  // namespace hashweave
