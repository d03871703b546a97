// All pairs of rows within a radius.
#pragma once

#include "hamming/mask.h"
#include "hamming/planner.h"

namespace hashweave {

// Sorted by `first` and then `second`, with first < second.
struct Pairs {
    Buffer<int64_t> first, second;
    Buffer<int32_t> distances;
    bool by_tables = false;
};

Pairs find_pairs(const Store& store, const Kernel& kernel, Method method, uint32_t radius,
                 Mask& mask, Job& job);

}  // namespace hashweave
