// Average linkage under constraints. entities/cluster.py describes it.
#pragma once

#include <vector>

#include "common/job.h"

namespace hashweave {

// The values that some rows have in the columns that a cluster must share, or must not.
struct Constraints {
    size_t size;
    const int32_t *rows, *columns, *values;
    size_t n_same;  // the first columns are of the first sort
};

// Disjoint sets of rows, which merge only where the rules allow. Threads may merge different sets.
class Forest {
  public:
    // `labels` are each row's root.
    Forest(const int32_t* labels, size_t n_rows, const Constraints& rules);

    size_t n_rows() const { return parents_.size(); }
    int32_t root(int32_t row);
    size_t size_of(int32_t root) const { return sizes_[root]; }
    // Merge two roots, if they may.
    bool merge(int32_t kept, int32_t gone);
    // For each row, the lowest row of its set.
    void write_labels(int32_t* labels);

  private:
    using Values = std::vector<uint64_t>;  // in order, each with its column in the high half
    bool allow(const Values& one, const Values& other) const;

    std::vector<int32_t> parents_;
    std::vector<uint32_t> sizes_;
    std::vector<Values> held_;  // by root, if there is any rule
    size_t n_same_;
};

// Distinct pairs of sets, each by one of its rows, in runs that have no set in common.
struct Edges {
    size_t size;
    const int32_t *first, *second, *component;
    const double *weight, *chance;
};

struct Merge {
    double chance, stake;  // the second is the number of pairs of rows that it joined
};

// In each run, merge the likeliest two sets while their probability exceeds `cut`.
std::vector<Merge> agglomerate(Forest& forest, const Edges& edges, double cut, Job& job);

}  // namespace hashweave
