// Records as vectors, and the scores of pairs of them: the fast twin of hashweave.features.sources.
#pragma once

#include <variant>

#include "common/job.h"
#include "features/tally.h"
#include "text/tokens.h"

namespace hashweave {

constexpr uint32_t kBucketBits = 20, kBuckets = 1 << kBucketBits;

struct SparseRows {
    const int32_t* offsets;
    const int32_t* columns;
    const float* values;
};

struct DenseRows {
    const float* values;
    size_t width;
};

// What some rows have in one view.
using Input = std::variant<std::monostate, Text, SparseRows, DenseRows>;

struct Batch {
    size_t n_rows;
    std::vector<Input> inputs;  // one for each view

    // Roughly the nanoseconds that it takes to featurise them.
    double cost() const;
};

// More vectors of a dense view for some rows, which score by the best of all that they have.
struct Passages {
    const float* values = nullptr;
    const int32_t* rows = nullptr;  // in ascending order
    size_t count = 0;
};

// Pairs of a query and a record.
struct Pairings {
    const int32_t *owners, *places;
    size_t n_pairs;
    const uint8_t* parts;            // by group, the part of the result that it counts in
    std::vector<Passages> passages;  // by view
};

struct ViewSettings {
    uint32_t group;  // 0 for all the views that share a vocabulary
    uint32_t start;  // the first column of a dense view
    double weight;
    bool counts_tokens;
};

// A column of a group of views.
struct Entry {
    uint32_t column;
    uint32_t group;
    float value;
};

struct Vector {
    std::vector<Entry> entries;
    std::vector<float> energy;     // by group, the squared length
    std::vector<uint8_t> present;  // by view
};

// A row's vector while it is being made.
struct RowVector {
    explicit RowVector(size_t n_views) : energy(n_views + 1), present(n_views) {}

    Tally row;
    std::vector<float> energy;
    std::vector<uint8_t> present;
};

// Count a row's tokens, each as 1 + ln(count), in the columns that hashing gives them, and times
// those columns of `factors` if it is given.
void count_tokens(const Text& text, size_t row, Cleaner& cleaner, Tally& counts,
                  const uint8_t* factors = nullptr);

class Features {
  public:
    // `rarity` has a byte for each bucket.
    Features(std::vector<ViewSettings> views, const uint8_t* rarity);

    size_t n_views() const { return views_.size(); }

    std::vector<Vector> vectors(const Batch& batch, Job& job) const;

    // Show `visit` the vector of each row from `first` to `last`. It lasts only until the next.
    void each_vector(const Batch& batch, size_t first, size_t last,
                     const std::function<void(size_t, const RowVector&)>& visit) const;

    // For each part and each pair: the product of their vectors, and that of their lengths. A
    // record's length counts only the groups that its query has.
    void compare(const std::vector<Vector>& queries, const Batch& records, const Pairings& asked,
                 double* products, double* lengths, Job& job) const;

  private:
    struct Scratch;

    void featurise(const Batch& batch, size_t row, Scratch& scratch, bool with_dense) const;

    std::vector<ViewSettings> views_;
    std::vector<size_t> order_;  // of the views, with the shared ones first
    std::vector<uint8_t> rarity_;
};

}  // namespace hashweave
