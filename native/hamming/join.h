// Finding near pairs by joining each substring's buckets with themselves and their neighbors.
//
// The substrings are chosen for the radius, and only one table exists at a time, so this does not
// use the tables of the index.
#pragma once

#include <mutex>
#include <optional>

#include "hamming/substrings.h"

namespace hashweave {

struct Pair {
    uint32_t first, second, distance;
};

// Pairs in no order, which several threads add to.
struct PairList {
    std::vector<std::vector<Pair>> batches;
    HitAllowance allowance;
    std::mutex mutex;

    class Writer {
      public:
        explicit Writer(PairList& list) : list_(list) {}

        void add(uint32_t a, uint32_t b, uint32_t distance) {
            batch_.push_back({std::min(a, b), std::max(a, b), distance});
            if (batch_.size() == 1 << 16) flush();
        }
        void flush();

      private:
        PairList& list_;
        std::vector<Pair> batch_;
    };
};

struct Join {
    Layout layout;
    const uint64_t* codes;
    size_t n_rows;
    uint32_t radius;

    struct Plan {
        Substrings substrings;
        double cost;
    };

    // The cheapest choice of substrings for these very codes, if any costs less than `limit`.
    std::optional<Plan> plan_cheaper_than(double limit) const;

    void run(const Plan& plan, PairList& list, Job& job) const;
};

}  // namespace hashweave
