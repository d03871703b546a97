// Blocking by words: for a row, the others that BM25 finds for the words that it has.
#pragma once

#include "common/memory.h"
#include "likeness/wording.h"

namespace hashweave {

// How a column counts.
struct WordField {
    float weight, usual_length;  // at most 1, and in words
};

// For each word, in whichever column, the rows that have it in ascending order.
struct WordLists {
    Buffer<uint32_t> starts, rows;
    Buffer<uint8_t> impacts;  // beside `rows`: as in words/chunk.h
};

WordLists list_words(const Wording& wording, const WordField* fields, const uint8_t* is_target,
                     Job& job);

struct Blocking {
    Wording wording;
    const WordField* fields;
    const uint32_t *starts, *rows;
    const uint8_t* impacts;
};

struct BlockingEffort {
    size_t n_postings;  // how many entries of lists a row may read
    size_t most, fewest;
    float least_share;  // of a row's score with itself, that all but its `fewest` neighbors need
};

// Write `effort.most` neighbors for each query, and -1 where it has no more. Ties go to the lower
// row, so that a large cluster gathers round a few rows and does not fall into pieces.
void find_neighbors(const Blocking& index, const int32_t* queries, size_t n_queries,
                    const BlockingEffort& effort, int32_t* found, Job& job);

}  // namespace hashweave
