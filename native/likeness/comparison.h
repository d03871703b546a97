// Comparison vectors: how each source of two rows agrees, by its words and by all else.
#pragma once

#include "likeness/agreement.h"

namespace hashweave {

// `Term` in entities/compare.py names the same bytes.
struct Terms {
    Agreement words;
    uint8_t equal, nearness, likeness, surprise, rarer_count, commoner_count, implied;
};

// As `Level` there.
enum Level : uint8_t {
    kEqual,
    kNear,
    kContained,
    kAlike,
    kFaint,
    kDifferent,
    kContrast,
    kMissing,
    kLevels,
};

// What is known of a table before any pair is compared.
struct Compared {
    Wording wording;
    const int32_t* sources;     // by column of the wording, its source
    const uint64_t* keys;       // rows by sources: a hash of the value
    const uint8_t* counts;      // rows by sources: how common the value is
    const uint8_t* surprise;    // sources by the 256 likenesses
    const float* implications;  // sources by sources, to the eighth power
    const float* weights;       // by source
    size_t n_right;
};

struct PairsToCompare {
    size_t size;
    const int32_t *first, *second;
    // By source, null or for each pair how near its kind finds the values, and -1 if one is
    // missing.
    std::vector<const int16_t*> nearness;
};

struct Comparisons {
    Terms* terms;     // pairs by sources
    uint8_t* levels;  // pairs by sources
    Overlap* overlaps;
    float* likeness;  // from 0 to 1. A missing value counts a little against it.
};

void compare(const Compared& table, const PairsToCompare& pairs, const Comparisons& found,
             Job& job);

}  // namespace hashweave
