// The numbers that the judge is told of a whole pair. entities/judge/inputs.py gathers what they
// are made of, and says what each means.
#pragma once

#include <optional>

#include "likeness/comparison.h"

namespace hashweave {

// Some of a part's pairs.
struct ChosenPairs {
    size_t size, n_sources;
    const int32_t* places;
    const int32_t *first, *second;
    const Terms* terms;
    const uint8_t* levels;
    const Overlap* overlaps;
    const float* likeness;
};

// What a score of the pairs says of the rows.
struct ScoreRanks {
    static constexpr size_t kDepth = 4;

    const float* top;  // rows by `kDepth`: their highest scores
    const float*
        ranked;  // two runs of `n_ranked`: the highest scores in order, and the second ones
    size_t n_ranked;
};

// What the round before implies.
struct Context {
    const float* log_odds;  // of the part's pairs
    const float* summary;
    size_t n_summary;
    const float* degrees;  // by row
    const double* odds;
    const int32_t *partner_starts, *partners;  // a sparse matrix of rows by rows
    const float* partner_chances;
    ScoreRanks by_odds, by_likeness;
};

struct PairInputs {
    size_t width() const { return n_of_table + 13 + (context ? context->n_summary + 33 : 0); }

    const float* of_table;
    size_t n_of_table;
    const float* of_rows;  // rows by two: their information, and their copies
    const float* weights;
    bool is_link;
    std::optional<Context> context;
};

// Write `inputs.width()` numbers for each pair.
void describe_pairs(const PairInputs& inputs, const ChosenPairs& pairs, float* found, Job& job);

}  // namespace hashweave
