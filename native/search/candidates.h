// The rows that generators propose for queries: listing a segment's, merging lists, and cutting
// them.
//
// A candidate depends on its query and its row alone, and lists are cut only after they are merged.
// So any division of the rows into segments and shards gives the same answer.
#pragma once

#include "words/postings.h"

namespace hashweave {

// Each further embedding of a query has the next number after kVectors, and the same limit.
enum Generator : int32_t { kWords, kCodes, kVectors };

struct Candidate {
    int64_t row;
    int32_t query, generator;
    int32_t cost;  // lower is better; a whole number, so that ties fall alike on any machine
    int32_t bm25, distance, agreement;
};

// In order of query, generator, cost and row.
using Candidates = std::vector<Candidate>;

struct Limit {
    int32_t reach;  // how many rows to list
    int32_t keep;   // how many of those to score
    float margin;   // how far one may lie behind the k-th best; for words, as a share of its score
    float bar;      // a cost up to which rows are scored, however far behind they lie
};

struct Limits {
    Limit each[kVectors + 1];

    const Limit& of(int32_t generator) const {
        return each[std::min<int32_t>(generator, kVectors)];
    }
};

struct Plan {
    size_t n_queries;
    const Limits* limits;
    std::string_view terms;
    const uint8_t* codes;
    const float* projections;  // of which the codes are the signs, or null
    bool scores_words;         // whether every candidate needs its BM25
};

struct IndexedRows {
    int64_t first_row;
    size_t n_bits;
    const uint8_t* codes;
    const Postings* postings;  // or null
    const uint8_t* mask;       // or null
};

// Search the words, and add what the scans have found: for each query its candidates, by
// generator, of which only the place in the segment and the cost are filled in.
Candidates propose(const Plan& plan, const IndexedRows& segment, std::vector<Candidates> scanned,
                   Job& job);

Candidates merge(const Candidates& first, const Candidates& second, const Limits* limits);

// The rows that are worth scoring for the best `k`, each once, in order of query and row. Codes go
// by their agreement, which is several times as sure as their distance.
Candidates shortlist(const Candidates& found, const Limits* limits, size_t k);

// Call `visit(first, last)` for each generator's list for each query.
template <class Visit>
void each_list(const Candidates& found, const Visit& visit) {
    for (auto first = found.begin(), last = first; first != found.end(); first = last) {
        while (last != found.end() && last->query == first->query &&
               last->generator == first->generator) {
            ++last;
        }
        visit(first, last);
    }
}

}  // namespace hashweave
