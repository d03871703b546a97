#include "hamming/search.h"

#include <cmath>

#include "hamming/costs.h"

namespace hashweave {
namespace {

// With fewer queries than this for each thread, reading the rows is what takes the time, so the
// threads divide the rows.
constexpr size_t kLeastGroup = 16;
constexpr size_t kMaxHitsInGroup = 1 << 21;

// Asked for by name, the tables may take this much longer than the scan before it takes over.
double generous(double scan_cost) { return std::max(4 * scan_cost, 200e3); }

}  // namespace

size_t Search::group_size(size_t n_queries, size_t n_threads) const {
    const size_t most = goal.k == Goal::kAll
                            ? kGroupSize
                            : std::clamp<size_t>(kMaxHitsInGroup / goal.k, 1, kGroupSize);
    // Two groups a thread, where they stay large, leave less waiting for the slowest.
    const size_t n_shares = n_threads * (n_threads > 1 && n_queries >= 128 * n_threads ? 2 : 1);
    return divide_up(n_queries, divide_up(divide_up(n_queries, most), n_shares) * n_shares);
}

void Search::run(size_t begin, size_t end) {
    const size_t n_queries = end - begin;
    if (!n_queries) return;
    double each = cost::scan(store.layout(), kernel, store.n_rows(), n_queries);
    if (tables && (!account || account->allows_tables())) {
        // How far the k nearest lie is not known yet, so that is a guess.
        each = goal.k == Goal::kAll ? std::min(each, 300 + tables->uniform_cost(goal.radius))
                                    : std::min(each / 4, 2e3 * tables->n_tables() + 500.0 * goal.k);
    }
    const size_t wanted = job.threads_for(each * n_queries);
    const size_t n_threads = std::max<size_t>(1, std::min(wanted, n_queries / kLeastGroup));
    const bool split_rows =
        n_threads == 1 || (n_threads < wanted && !tables && store.n_blocks() >= 16 * wanted);
    const size_t size = group_size(n_queries, split_rows ? 1 : n_threads);
    job.run(divide_up(n_queries, size), split_rows ? 1 : n_threads, [&](size_t group) {
        const size_t first = begin + group * size;
        answer_group(first, std::min(end, first + size), split_rows);
    });
}

void Search::answer_group(size_t begin, size_t end, bool split_rows) {
    const Layout& layout = store.layout();
    std::vector<Pending> unanswered, half_answered;
    Tables::Scratch scratch;
    const double scan_cost = tables ? cost::scan(layout, kernel, tables->n_rows(), end - begin) : 0;
    double since_poll = 0;
    size_t n_finished = 0;

    for (size_t query = begin; query < end; ++query) {
        Tables::Outcome outcome{false, 0};
        if (tables && (!account || account->allows_tables())) {
            uint64_t code[kMaxBits / 64];
            to_words(layout, queries + query * layout.code_bytes, 1, code);
            const double budget = account ? scan_cost : generous(scan_cost);
            outcome = tables->search(code, goal, mask.flags(), budget, scratch);
            if (account) account->record(outcome, scan_cost);
            if ((since_poll += outcome.cost) > 1e6) job.poll(), since_poll = 0;
        } else if (tables) {
            account->record_scan();
        }
        n_finished += outcome.finished;
        if (!outcome.finished) {
            unanswered.push_back({query, {goal, allowance}});
        } else if (tables->n_rows() < store.n_rows()) {
            half_answered.push_back({query, {goal, allowance}});
            half_answered.back().collector.offer(scratch.hits);
        } else {
            if (goal.k == Goal::kAll) allowance.take(scratch.hits.size());
            sink.put(query, scratch.hits);
        }
    }
    n_by_tables += n_finished;

    if (!half_answered.empty()) scan(half_answered, tables->n_rows(), split_rows);
    if (!unanswered.empty()) scan_all_rows(unanswered, split_rows);
    for (auto* group : {&half_answered, &unanswered}) {
        for (Pending& pending : *group) {
            pending.collector.finish(scratch.hits);
            sink.put(pending.query, scratch.hits);
        }
    }
}

void Search::scan_all_rows(std::vector<Pending>& pending, bool split_rows) {
    narrow_by_sample(pending);
    scan(pending, 0, split_rows);
    const auto fell_short =
        std::partition(pending.begin(), pending.end(), [&](const Pending& each) {
            return each.collector.is_full() || each.collector.goal().radius == goal.radius;
        });
    if (fell_short == pending.end()) return;
    std::vector<Pending> again;
    for (auto each = fell_short; each != pending.end(); ++each) {
        again.push_back({each->query, {goal, allowance}});
    }
    scan(again, 0, split_rows);
    std::move(again.begin(), again.end(), fell_short);
}

// A scan that starts with no bound accepts about k ln(rows / k) rows on its way to the k nearest,
// and for a large k that takes longer than the comparing. A sample of the blocks gives a radius
// that very likely holds k rows. The rare query for which it does not is scanned again.
void Search::narrow_by_sample(std::vector<Pending>& pending) {
    constexpr size_t kLeastK = 24, kLeastBlocks = 4;
    const size_t n_blocks = store.n_blocks();
    if (goal.k == Goal::kAll || goal.k < kLeastK || n_blocks < 8 * kLeastBlocks) return;
    const size_t stride =
        std::min<size_t>(n_blocks / kLeastBlocks, std::max<size_t>(32, n_blocks / 64));
    const double expected = double(goal.k) * divide_up(n_blocks, stride) / n_blocks;
    const Goal sample_goal{size_t(expected + 3 * std::sqrt(expected)) + 3, goal.radius};
    for (Pending& each : pending) each.collector = {sample_goal, allowance};
    scan_part(pending, 0, store.n_rows(), stride);
    for (Pending& each : pending) {
        each.collector = {{goal.k, std::min(goal.radius, each.collector.limit())}, allowance};
    }
}

void Search::scan(std::vector<Pending>& pending, size_t first_row, bool split_rows) {
    const size_t n_rows = store.n_rows() - first_row;
    const double total =
        pending.size() * cost::scan(store.layout(), kernel, n_rows, pending.size());
    const size_t n_parts =
        split_rows ? std::min(job.threads_for(total), divide_up(n_rows, kBlockRows)) : 1;
    if (n_parts <= 1) return scan_part(pending, first_row, store.n_rows(), 1);

    std::vector<std::vector<Pending>> parts(n_parts);
    job.run(n_parts, n_parts, [&](size_t part) {
        for (const Pending& each : pending) {
            parts[part].push_back({each.query, {each.collector.goal(), allowance}});
        }
        scan_part(parts[part], first_row + n_rows * part / n_parts,
                  first_row + n_rows * (part + 1) / n_parts, 1);
    });
    std::vector<Hit> hits;
    for (std::vector<Pending>& part : parts) {
        for (size_t at = 0; at < pending.size(); ++at) {
            part[at].collector.finish(hits);
            pending[at].collector.offer(hits);
        }
    }
}

void Search::scan_part(std::vector<Pending>& pending, size_t begin, size_t end, size_t stride) {
    const Layout& layout = store.layout();
    // Few rows pass the bound, so for a few queries it is cheaper to look their flags up than to
    // pack them all. That fails when the mask keeps few rows, for the bound then stays loose.
    Filter filter;
    if (mask.flags()) {
        const bool few_pass = goal.k == Goal::kAll || 400.0 * goal.k / mask.density() < end - begin;
        if (few_pass && pending.size() <= 2) {
            filter.flags = mask.flags();
        } else {
            filter.plane = mask.plane();
        }
    }
    Scan scan(store, kernel, filter);
    for (Pending& each : pending) {
        uint64_t code[kMaxBits / 64];
        to_words(layout, queries + each.query * layout.code_bytes, 1, code);
        scan.add_query(code, each.collector);
    }
    scan.run(begin, end, job, stride);
}

}  // namespace hashweave
