// Blocking by words: for a row, the others that BM25 finds for the words that it has.
//
// In a large table most words are too common for their lists to be read. Two of them together are
// rare again, as a given name is with a town, so pairs of common words have lists too.
#pragma once

#include "common/memory.h"
#include "likeness/wording.h"

namespace hashweave {

// How a column counts.
struct WordField {
    float weight, usual_length;  // at most 1, and in words
};

// For each of some keys, the rows that have it in ascending order, and a byte beside each.
struct OwnedLists {
    Buffer<uint32_t> starts, rows;
    Buffer<uint8_t> bytes;
};

struct RowLists {
    uint32_t length(size_t key) const { return starts[key + 1] - starts[key]; }

    size_t n_keys;
    const uint32_t *starts, *rows;
    const uint8_t* bytes;
};

// The keys are words in whichever column, and the bytes their impacts, as in words/chunk.h.
OwnedLists list_words(const Wording& wording, const WordField* fields, const uint8_t* is_target,
                      Job& job);

// A key and its byte are parts of the hash of a pair of common words.
OwnedLists list_word_pairs(const Wording& wording, const RowLists& words, const uint8_t* is_target,
                           Job& job);

struct Blocking {
    Wording wording;
    const WordField* fields;
    RowLists words, pairs;  // there may be no keys of pairs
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
