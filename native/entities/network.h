// One round of the judge. entities/judge/network.py describes it, and tools/judge/ trains it.
#pragma once

#include "entities/inputs.h"

namespace hashweave {

// A matrix of inputs by outputs. Its rows are padded with zeros to a multiple of `kLanes`.
struct Layer {
    static constexpr size_t kLanes = 16;

    // The last of the `n_rows` is the bias, if there is one.
    Layer(const float* matrix, size_t n_rows, size_t n_outputs, bool has_bias);

    size_t n_inputs, n_outputs, width;
    std::vector<float> weights, bias;
};

struct Network {
    // Whether the layers fit each other, and so many numbers for a whole pair.
    bool fits(size_t n_of_pair) const;

    Layer terms, describe, pooled, pair, combine, decide;
    Layer by_level;  // a row for each source and level, which is the bias of `terms`
};

// Write each pair's log odds, and its sources' match weights. They do not depend on the pairs
// beside it, nor on the width of the processor's registers.
void judge_pairs(const Network& network, const ChosenPairs& pairs, const float* of_pairs,
                 float* log_odds, float* evidence, Job& job);

}  // namespace hashweave
