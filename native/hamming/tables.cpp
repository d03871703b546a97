#include "hamming/tables.h"

#include <cmath>

#include "hamming/costs.h"

namespace hashweave {
namespace {

// Codes too long for this many tables are indexed by some of their bits.
constexpr uint32_t kMaxTables = 64;

// Keys of two bits less than log2(rows) measured best on clustered codes.
Substrings substrings_for(const Layout& layout, size_t n_rows) {
    const double width = std::max(3.0, std::log2(n_rows + 1.0) - 2);
    const uint32_t count = std::clamp<long>(std::lround(layout.n_bits / width), 1, kMaxTables);
    return {layout.n_bits, count, uint32_t(width) + 3};
}

}  // namespace

TablePlan::TablePlan(const Layout& layout, size_t n_rows)
    : substrings(substrings_for(layout, n_rows)),
      n_halves(layout.n_bits <= 64 ? divide_up(layout.n_bits, 32) : 0),
      n_bytes(n_halves ? 0 : 8 * layout.code_words * n_rows),
      build_cost(n_rows * (cost::read_row(layout) + substrings.size() * cost::kTableRow)) {
    for (const Substring substring : substrings) {
        n_bytes += 4 * (substring.n_keys() + 2 + n_rows * (n_halves + 1));
    }
    bucket_cost = cost::kBucket * cost::misses(n_bytes);
    entry_cost = cost::entry(layout) * cost::misses(n_bytes);
}

Tables::Tables(const Store& store, Job& job)
    : layout_(store.layout()), n_rows_(store.n_rows()), plan_(layout_, n_rows_) {
    require_memory(plan_.n_bytes + (plan_.n_halves ? 8 * n_rows_ : 0));
    codes_ = store.read(nullptr, n_rows_, job);
    tables_.resize(plan_.substrings.size());
    job.run(tables_.size(), job.threads_for(plan_.build_cost), [&](size_t table) {
        tables_[table] = Buckets(plan_.substrings[table], codes_.data(), layout_.code_words,
                                 n_rows_, plan_.n_halves, job);
    });
    if (plan_.n_halves) codes_ = {};
}

double Tables::uniform_cost(uint32_t reach) const {
    const auto extent = plan_.substrings.extent(reach);
    return plan_.cost(extent.n_buckets, extent.share_of_rows * n_rows_);
}

// One query. Nearly every bucket is a cache miss or two, so buckets are queued and pass through
// each stage together, and their misses overlap.
template <size_t kHalves, size_t kWords>
class Tables::Probing {
  public:
    Probing(const Tables& tables, const uint64_t* query, Goal goal, const uint8_t* flags,
            double budget, Scratch& scratch)
        : tables_(tables),
          substrings_(tables.plan_.substrings),
          query_(query),
          k_(goal.k),
          flags_(flags),
          budget_(budget),
          hits_(scratch.hits),
          counts_(scratch.counts),
          reach_(goal.radius) {
        hits_.clear();
        hits_.reserve(64);
        if (k_ != Goal::kAll) counts_.assign(reach_ + 1, 0);
    }

    Outcome run() {
        if (!take_steps()) return {false, spent_};
        const auto beaten = [&](Hit hit) { return distance_of(hit) > reach_; };
        hits_.erase(std::remove_if(hits_.begin(), hits_.end(), beaten), hits_.end());
        if (hits_.size() > k_) {
            std::nth_element(hits_.begin(), hits_.begin() + k_, hits_.end());
            hits_.resize(k_);
        }
        std::sort(hits_.begin(), hits_.end());
        return {true, spent_ + hits_.size() * 2 * cost::kNearEntry};
    }

  private:
    static constexpr size_t kStride = kHalves + 1;
    static constexpr size_t kQueueLength = 256;
    static constexpr size_t kBucketsAhead = 12;
    static constexpr size_t kRowsAtOnce = 64;

    struct Visit {
        const uint32_t* start;  // in the table's starts
        const uint32_t* entries;
        const uint32_t* end;
        uint32_t step;
    };

    bool take_steps() {
        const uint32_t n_tables = substrings_.size();
        if (k_ == Goal::kAll && remaining_cost(0) > budget_) return false;
        for (uint32_t step = 0, table = 0, n_flips = 0; step <= reach_; ++step) {
            const Substring substring = substrings_[table];
            if (n_flips > substring.width) break;  // this table has yielded every row
            if (!can_afford(step, tables_.plan_.cost(choose(substring.width, n_flips), 0)))
                return false;
            const Buckets& buckets = tables_.tables_[table];
            const uint32_t key = substring.key(query_);
            const bool affordable = for_each_flip(substring.width, n_flips, [&](uint32_t flip) {
                const uint32_t* start = &buckets.starts[key ^ flip];
                prefetch(start);
                queue_[n_queued_++] = {start, buckets.entries.data(), nullptr, step};
                return n_queued_ < kQueueLength || visit_queued();
            });
            if (!affordable) return false;
            if (++table == n_tables) table = 0, ++n_flips;
            // The nearest rows so far decide whether a further step is needed. Exact matches are
            // only one bucket a table, so they are fetched together.
            if (k_ != Goal::kAll && n_flips && !visit_queued()) return false;
        }
        return visit_queued();
    }

    double remaining_cost(uint32_t step) const {
        return tables_.uniform_cost(reach_) - (step ? tables_.uniform_cost(step - 1) : 0);
    }

    // What is spent is spent: a query past its budget goes on if finishing is cheaper than
    // scanning.
    bool can_afford(uint32_t step, double more) const {
        if (spent_ + more <= budget_) return true;
        return spent_ + more <= 2 * budget_ && remaining_cost(step) <= budget_;
    }

    bool visit_queued() {
        const size_t count = n_queued_;
        if (!count) return true;
        n_queued_ = 0;
        size_t n_filled = 0, n_entries = 0;
        const uint32_t first_step = queue_[0].step;
        for (size_t at = 0; at < count; ++at) {
            Visit visit = queue_[at];
            const size_t size = visit.start[1] - visit.start[0];
            visit.entries += visit.start[0] * kStride;
            visit.end = visit.entries + size * kStride;

            queue_[n_filled] = visit;
            n_filled += size != 0;
            n_entries += size;
        }
        spent_ += tables_.plan_.cost(count, 0);
        const double checking = tables_.plan_.cost(0, n_entries);
        if (!can_afford(first_step, checking)) return false;
        spent_ += checking;
        for (size_t at = 0; at < kBucketsAhead; ++at) prefetch_entries(at, n_filled);
        if constexpr (kHalves > 0) {
            for (size_t at = 0; at < n_filled; ++at) {
                prefetch_entries(at + kBucketsAhead, n_filled);
                check_copies(queue_[at]);
            }
        } else {
            check_rows(n_filled);
        }
        return true;
    }

    // The first lines of a bucket. The hardware takes over on a longer one.
    __attribute__((always_inline)) void prefetch_entries(size_t at, size_t n_filled) const {
        if (at >= n_filled) return;
        const Visit& visit = queue_[at];
        const size_t last = visit.end - visit.entries - 1;
        for (size_t line = 0; line < (kHalves ? 4 : 2); ++line)
            prefetch(visit.entries + std::min(last, line * kCacheLine / 4));
    }

    void check_copies(const Visit& visit) {
        const uint64_t query = *query_;
        uint32_t reach = reach_;
        for (const uint32_t *entry = visit.entries, *end = visit.end; entry != end;
             entry += kStride) {
            uint64_t code = 0;
            std::memcpy(&code, entry + 1, 4 * kHalves);
            const uint32_t distance = popcount(code ^ query);
            if (HASHWEAVE_LIKELY(distance > reach)) continue;
            const uint64_t near = code;
            accept(distance, *entry, &near, visit.step);
            reach = reach_;
        }
    }

    // Each code is prefetched when its row is read, and compared kRowsAtOnce rows later.
    void check_rows(size_t n_filled) {
        const size_t n_words = kWords ? kWords : tables_.layout_.code_words;
        const uint64_t* const codes = tables_.codes_.data();
        uint32_t rows[kRowsAtOnce], steps[kRowsAtOnce];
        const auto check = [&](size_t slot) {
            const uint64_t* code = codes + rows[slot] * n_words;
            const uint32_t distance = distance_between<kWords>(code, query_, n_words);
            if (distance <= reach_) accept(distance, rows[slot], code, steps[slot]);
        };
        size_t n_read = 0;
        for (size_t at = 0; at < n_filled; ++at) {
            prefetch_entries(at + kBucketsAhead, n_filled);
            for (const uint32_t* entry = queue_[at].entries; entry != queue_[at].end; ++entry) {
                const size_t slot = n_read % kRowsAtOnce;
                if (n_read++ >= kRowsAtOnce) check(slot);
                rows[slot] = *entry;
                steps[slot] = queue_[at].step;
                prefetch(codes + *entry * n_words);
            }
        }
        for (size_t slot = 0; slot < std::min(n_read, kRowsAtOnce); ++slot) check(slot);
    }

    // Rows come in no order, so all that tie with the k-th are kept until the end.
    __attribute__((noinline)) void accept(uint32_t distance, uint32_t row, const uint64_t* code,
                                          uint32_t step) {
        spent_ += cost::kNearEntry;
        if (!substrings_.is_first_to_find(step, code, query_) || (flags_ && !flags_[row])) return;
        hits_.push_back(make_hit(distance, row));
        if (k_ == Goal::kAll) return;
        ++counts_[distance];
        for (++n_in_reach_; n_in_reach_ - counts_[reach_] >= k_;) n_in_reach_ -= counts_[reach_--];
    }

    const Tables& tables_;
    const Substrings& substrings_;
    const uint64_t* query_;
    size_t k_;
    const uint8_t* flags_;
    double budget_, spent_ = 0;
    std::vector<Hit>& hits_;
    std::vector<uint32_t>& counts_;
    uint32_t reach_;  // no result lies further than this
    size_t n_in_reach_ = 0;
    size_t n_queued_ = 0;
    Visit queue_[kQueueLength];
};

Tables::Outcome Tables::search(const uint64_t* query, Goal goal, const uint8_t* flags,
                               double budget, Scratch& scratch) const {
    if (plan_.n_halves == 1) return Probing<1, 1>(*this, query, goal, flags, budget, scratch).run();
    switch (layout_.code_words) {
        case 1: return Probing<2, 1>(*this, query, goal, flags, budget, scratch).run();
        case 2: return Probing<0, 2>(*this, query, goal, flags, budget, scratch).run();
        case 4: return Probing<0, 4>(*this, query, goal, flags, budget, scratch).run();
        default: return Probing<0, 0>(*this, query, goal, flags, budget, scratch).run();
    }
}

}  // namespace hashweave
