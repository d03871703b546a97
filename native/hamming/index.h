// The index as Python sees it. Every method may be called from several threads at once.
#pragma once

#include "hamming/pairs.h"
#include "hamming/real.h"
#include "hamming/search.h"

namespace hashweave {

struct Queries {
    const uint8_t* codes;
    size_t count;
};

// `k` hits for each query, in order of distance and then row.
struct Nearest {
    size_t k;
    Buffer<int64_t> rows;
    Buffer<int32_t> distances;
};

// Query i has the hits from offsets[i] up to offsets[i + 1].
struct Within {
    Buffer<int64_t> offsets, rows;
    Buffer<int32_t> distances;
};

class Index {
  public:
    Index(Store store, Method method, const Kernel& kernel);

    void add(const uint8_t* codes, size_t count, Job& job);
    Nearest nearest(Queries queries, size_t k, Flags flags, Job& job);
    Ranked nearest_real(const float* queries, size_t n_queries, size_t k, Flags flags, Job& job);
    Within within(Queries queries, uint32_t radius, Flags flags, Job& job);
    Pairs pairs(uint32_t radius, Flags flags, Job& job);

    std::shared_ptr<const Store> store() const { return state().store; }
    const Layout& layout() const { return layout_; }
    size_t n_bytes() const;

    // Queries and calls of `pairs` that tables have answered, by which tests know the path taken.
    size_t n_by_tables() const { return n_by_tables_; }

  private:
    // The tables, if any, hold the first rows of the store.
    struct State {
        std::shared_ptr<const Store> store;
        std::shared_ptr<const Tables> tables;
    };

    State state() const;
    void build_tables_if_due(State& state, Job& job);
    void answer(State state, Queries queries, Goal goal, Mask& mask, Sink& sink, Job& job);
    bool answer_from_kept_rows(const State& state, Queries queries, Goal goal, Mask& mask,
                               Sink& sink, Job& job);

    const Layout layout_;
    const Method method_;
    const Kernel& kernel_;
    Planner planner_;
    std::atomic<size_t> n_by_tables_{0};

    mutable std::mutex state_mutex_;  // held only to copy or replace the state
    State state_;
    std::timed_mutex adding_;
    std::atomic<bool> building_{false};
};

}  // namespace hashweave
