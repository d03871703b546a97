// Driving a kernel over the rows of a store for a group of queries.
#pragma once

#include "hamming/collector.h"
#include "hamming/dispatch.h"
#include "hamming/store.h"

namespace hashweave {

// At most one of these is set. The kernel applies a plane; flags are read only for rows that pass.
struct Filter {
    const uint64_t* plane = nullptr;
    const uint8_t* flags = nullptr;
};

class Scan {
  public:
    Scan(const Store& store, const Kernel& kernel, Filter filter)
        : store_(store), kernel_(kernel), filter_(filter) {}

    void add_query(const uint64_t* code, Collector& collector);

    // Offer the rows from `begin` up to `end` to the collectors. With a `stride` above 1, only
    // every such block is read.
    void run(size_t begin, size_t end, Job& job, size_t stride = 1);

  private:
    friend void report(Scan& scan, size_t query, const Passed& passed);

    // A query lists the planes of its 1-bits or of its 0-bits, whichever are fewer. With n of
    // them listed, the distance is n_bits + n - V for 1-bits and V - n for 0-bits.
    struct Target {
        Collector* collector;
        bool lists_ones;
        uint32_t n_listed;
    };

    void set_bound(size_t query);
    void pair_up(size_t reach);
    void set_plane_step(size_t step);
    Span loosened(const Span& span);
    void aim_prefetch(size_t block, Tile& tile) const;
    size_t drop_ineligible(const Passed& passed) const;

    const Store& store_;
    const Kernel& kernel_;
    Filter filter_;
    size_t begin_ = 0, end_ = 0;
    std::vector<Target> targets_;
    std::vector<SlicedQuery> queries_;
    std::vector<uint64_t> listed_;   // a bit for each plane, in `code_words` for each query
    std::vector<uint32_t> offsets_;  // the lists of all queries, for planes `plane_step_` apart
    size_t n_offsets_ = 0;

    Buffer<uint8_t> copy_;
    size_t plane_step_ = 0;
};

}  // namespace hashweave
