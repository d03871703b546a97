// The float vectors themselves, which give candidates their true scores.
#pragma once

#include "hamming/shortlist.h"
#include "vectors/quantiser.h"

namespace hashweave {

struct DamagedVector {
    size_t row;
};

// Vectors that follow each other. Those of a saved index are *sealed*: after each comes its
// checksum, seeded with its row, which is tested whenever the vector is read.
struct Run {
    const float* start;
    size_t n_rows;
    bool is_sealed;
};

class Originals {
  public:
    Originals(const Quantiser& quantiser, std::vector<Run> runs);

    size_t width() const { return width_; }
    size_t n_rows() const { return ends_.empty() ? 0 : ends_.back(); }

    // Give each rank its row's true merit: its cosine, its inner product, or minus its distance.
    // The first rows of `next` are prefetched. Throws DamagedVector.
    void rescore(const float* query, Rank* ranks, size_t count, Job& job,
                 const std::vector<Rank>& next = {}) const;

    // Copy a row's vector, with its seal or without. Throws DamagedVector.
    void read(size_t row, bool sealed, float* vector) const;

  private:
    struct Place {
        const float* vector;
        bool is_sealed;
    };
    Place find(size_t row) const;
    const float* checked(size_t row) const;

    Metric metric_;
    size_t width_;
    const RealKernel& kernel_;
    std::vector<Run> runs_;
    std::vector<size_t> ends_;
};

}  // namespace hashweave
