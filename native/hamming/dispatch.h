// Choosing a kernel at run time.
#pragma once

#include <vector>

#include "hamming/kernels/kernel.h"

namespace hashweave {

struct Kernel {
    const char* name;
    ScanTile* scan_tile;
    RealKernel real;
    double plane_cost;  // nanoseconds to add one plane of a block that is in cache
};

// The kernels that this machine can run, fastest first.
const std::vector<Kernel>& usable_kernels();

}  // namespace hashweave
