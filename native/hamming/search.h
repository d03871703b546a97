// Answering a batch of queries: by tables where they pay, by the scan otherwise, in threads.
#pragma once

#include "hamming/mask.h"
#include "hamming/planner.h"
#include "hamming/scan.h"

namespace hashweave {

// Takes the sorted hits of each query, in any order and from any thread.
class Sink {
  public:
    virtual void put(size_t query, const std::vector<Hit>& hits) = 0;

  protected:
    ~Sink() = default;
};

struct Search {
    const Store& store;
    const Kernel& kernel;
    const uint8_t* queries;
    Goal goal;
    Mask& mask;
    Sink& sink;
    HitAllowance& allowance;
    Job& job;

    const Tables* tables = nullptr;
    Account* account = nullptr;  // without one, every query tries the tables
    std::atomic<size_t> n_by_tables{0};

    // Answer the queries from `begin` up to `end`.
    void run(size_t begin, size_t end);

    // The most queries that pass over the rows together.
    static constexpr size_t kGroupSize = 256;

  private:
    // A query that has rows left to scan.
    struct Pending {
        size_t query;
        Collector collector;
    };

    size_t group_size(size_t n_queries, size_t n_threads) const;
    void answer_group(size_t begin, size_t end, bool split_rows);
    void scan_all_rows(std::vector<Pending>& pending, bool split_rows);
    void narrow_by_sample(std::vector<Pending>& pending);
    void scan(std::vector<Pending>& pending, size_t first_row, bool split_rows);
    void scan_part(std::vector<Pending>& pending, size_t begin, size_t end, size_t stride);
};

}  // namespace hashweave
