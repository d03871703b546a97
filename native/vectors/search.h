// Answering float queries: choose partitions, scan their columns, and rescore the best rows.
#pragma once

#include "hamming/mask.h"
#include "vectors/originals.h"
#include "vectors/segment.h"

namespace hashweave {

struct Effort {
    size_t n_probes;      // the partitions to read, and more until a mask has kept as many rows
    size_t n_candidates;  // the rows to take from the scan
    bool is_fine;         // whether to round queries so little that estimates can stand as scores
};

// It never changes, so any number of searches may run at once. Its parts must outlive it.
class Searcher {
  public:
    // The segments hold the rows from 0 on, in turn. Throws std::invalid_argument if they do not.
    Searcher(const Quantiser& quantiser, std::vector<const Segment*> segments);

    const Quantiser& quantiser() const { return quantiser_; }
    size_t n_rows() const { return segments_.empty() ? 0 : segments_.back()->end_row(); }

    // The best `k` candidates of each query: by their true scores, or without `originals` by
    // estimates. A result depends on its own query alone. Throws BadVector and DamagedVector.
    Scored search(const float* queries, size_t n_queries, size_t k, Effort effort, Mask& mask,
                  const Originals* originals, Job& job) const;

  private:
    class Batch;

    struct Column {
        const uint8_t* planes;
        const ColumnTail* tail;
        size_t n_rows;
    };

    const Quantiser& quantiser_;
    std::vector<const Segment*> segments_;
    std::vector<Column> columns_;  // those of all the segments
    std::vector<float> reaches_;   // each partition's greatest scale
};

}  // namespace hashweave
