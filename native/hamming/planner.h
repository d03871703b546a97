// Choosing between the scan and the tables, from the searches that an index has seen.
#pragma once

#include <mutex>

#include "hamming/dispatch.h"
#include "hamming/tables.h"

namespace hashweave {

enum class Method { kAuto, kScan, kTables };

// Whether the tables have lately been the faster way for one kind of search.
//
// The balance is counted in scans. A query that the tables answer adds what it saved, one that
// they give up on takes away what it wasted, and they are tried only while the balance is positive.
// Every query that goes straight to the scan adds a little, which pays for another try later. So
// tables that do not help add a few hundredths to the time, and a change in the queries is noticed.
//
// Threads may overwrite each other's entries, which at worst delays a change of mind.
class Account {
  public:
    bool allows_tables() const { return balance_.load(std::memory_order_relaxed) > 0; }

    void record(Tables::Outcome outcome, double scan_cost) {
        add(outcome.finished - outcome.cost / scan_cost);
    }
    void record_scan() { add(kRetryShare); }

  private:
    static constexpr float kRetryShare = 0.03f;
    static constexpr float kCeiling = 8;

    void add(float change) {
        const float balance = balance_.load(std::memory_order_relaxed) + change;
        balance_.store(std::min(balance, kCeiling), std::memory_order_relaxed);
    }

    std::atomic<float> balance_{2};
};

// Queries that have been answered, with the distance out to which each had to look.
struct Answered {
    const uint8_t* codes;
    const uint32_t* reaches;
    size_t count;
};

class Planner {
  public:
    Account& account(Goal goal, size_t n_queries);

    // Tables are built once they would have saved half of what building costs, counting the queries
    // so far and the `n_to_come` that wait in the same call.
    void note_scans(const Store& store, const Answered& answered, double scan_cost,
                    size_t n_to_come);

    // Rows added since the tables were built are scanned, until that has cost as much.
    void note_unindexed(const Store& store, double cost);

    // True for one caller, who is then to build the tables.
    bool take_order_to_build() {
        return due_.load(std::memory_order_relaxed) && due_.exchange(false);
    }

    // Unasked, tables take at most this much memory.
    static constexpr size_t kMaxBytes = size_t{2} << 30;

  private:
    static constexpr size_t kSizes = 24;

    bool lost_enough(double loss, double build_cost);

    Account accounts_[2][2][kSizes];
    std::mutex mutex_;
    double lost_ = 0;
    std::atomic<bool> due_{false};
};

}  // namespace hashweave
