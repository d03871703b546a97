// Multi-index hashing: a table for each substring. With one table it is plain hash look-up.
#pragma once

#include "hamming/collector.h"
#include "hamming/store.h"
#include "hamming/substrings.h"

namespace hashweave {

// The tables that suit a number of rows, before any is built.
struct TablePlan {
    Substrings substrings;
    // Codes of up to 64 bits are copied into every table, so that a bucket is one run of memory.
    // Longer ones are kept once, and the tables hold only row numbers.
    size_t n_halves;
    size_t n_bytes;
    double build_cost, bucket_cost, entry_cost;

    TablePlan(const Layout& layout, size_t n_rows);

    double cost(double n_buckets, double n_entries) const {
        return n_buckets * bucket_cost + n_entries * entry_cost;
    }
};

class Tables {
  public:
    Tables(const Store& store, Job& job);

    // Memory that a thread reuses from one query to the next.
    struct Scratch {
        std::vector<Hit> hits;
        std::vector<uint32_t> counts;
    };

    struct Outcome {
        bool finished;
        double cost;
    };

    // Leave the sorted results in `scratch.hits`, unless they would cost well over `budget`.
    Outcome search(const uint64_t* query, Goal goal, const uint8_t* flags, double budget,
                   Scratch& scratch) const;

    // What looking out to `reach` would cost, were codes uniform.
    double uniform_cost(uint32_t reach) const;

    size_t n_rows() const { return n_rows_; }
    size_t n_tables() const { return tables_.size(); }
    size_t n_bytes() const { return plan_.n_bytes; }

  private:
    template <size_t kHalves, size_t kWords>
    class Probing;

    Layout layout_;
    size_t n_rows_;
    TablePlan plan_;
    std::vector<Buckets> tables_;
    Buffer<uint64_t> codes_;
};

}  // namespace hashweave
