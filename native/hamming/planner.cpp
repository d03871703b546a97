#include "hamming/planner.h"

#include "hamming/blocks.h"

namespace hashweave {
namespace {

constexpr size_t kQueriesJudged = 32;
// Below this a scan is quicker than the call that asks for it.
constexpr size_t kLeastRows = 4096;

// What tables would save on the average query. `rows_found(query, reach, uniform)` is the share
// of rows that its buckets would hold.
template <class RowsFound>
double mean_saving(const Store& store, const TablePlan& plan, const Answered& answered,
                   double scan_cost, const RowsFound& rows_found) {
    const size_t count = std::min(answered.count, kQueriesJudged);
    double saving = 0;
    for (size_t at = 0; at < count; ++at) {
        const size_t query = at * answered.count / count;
        const uint32_t reach = answered.reaches[query];
        const auto extent = plan.substrings.extent(reach);
        const double n_entries = store.n_rows() * rows_found(query, reach, extent.share_of_rows);
        const double cost = plan.cost(extent.n_buckets, n_entries);
        saving += std::max(scan_cost - cost, -scan_cost);
    }
    return saving / count;
}

// Real codes crowd into few buckets, and queries go where they crowd. A sample of rows shows how
// much.
double sampled_saving(const Store& store, const TablePlan& plan, const Answered& answered,
                      double scan_cost) {
    const Layout& layout = store.layout();
    const size_t n_words = layout.code_words;
    const size_t n_samples = std::min<size_t>(store.n_rows() / 64, 1024);
    std::vector<uint64_t> rows(n_samples * n_words), code(n_words);
    Sampler sampler;
    for (size_t at = 0; at < n_samples; ++at) {
        const size_t row = sampler.below(store.n_rows());
        read_row(layout, store.block(row / kBlockRows), row % kBlockRows, &rows[at * n_words]);
    }
    return mean_saving(
        store, plan, answered, scan_cost, [&](size_t query, uint32_t reach, double uniform) {
            to_words(layout, answered.codes + query * layout.code_bytes, 1, code.data());
            double n_found = 0;
            for (size_t at = 0; at < n_samples; ++at) {
                n_found += plan.substrings.times_found(reach, code.data(), &rows[at * n_words]);
            }
            return std::max(uniform, n_found / n_samples);
        });
}

}  // namespace

Account& Planner::account(Goal goal, size_t n_queries) {
    const bool by_radius = goal.k == Goal::kAll;
    // Small radii differ a lot in cost, so each has an account of its own.
    const size_t size = !by_radius         ? bit_width(goal.k)
                        : goal.radius < 12 ? goal.radius
                                           : 2 * bit_width(goal.radius) + 4;
    return accounts_[by_radius][n_queries > 2][std::min(size, kSizes - 1)];
}

bool Planner::lost_enough(double loss, double build_cost) {
    const std::lock_guard lock(mutex_);
    lost_ = std::max(0.0, lost_ + loss);
    if (lost_ < build_cost / 2) return false;
    lost_ = 0;
    return true;
}

void Planner::note_scans(const Store& store, const Answered& answered, double scan_cost,
                         size_t n_to_come) {
    if (store.n_rows() < kLeastRows || !answered.count) return;
    const TablePlan plan(store.layout(), store.n_rows());
    if (plan.n_bytes > kMaxBytes) return;
    const double at_best = mean_saving(store, plan, answered, scan_cost,
                                       [](size_t, uint32_t, double uniform) { return uniform; });
    if (!lost_enough(at_best * (answered.count + n_to_come), plan.build_cost)) return;
    if (sampled_saving(store, plan, answered, scan_cost) > 0.15 * scan_cost &&
        plan.n_bytes < available_memory() / 4) {
        due_ = true;
    }
}

void Planner::note_unindexed(const Store& store, double cost) {
    if (lost_enough(cost, 2 * TablePlan(store.layout(), store.n_rows()).build_cost)) due_ = true;
}

}  // namespace hashweave
