#include "hamming/index.h"

#include "hamming/costs.h"

namespace hashweave {
namespace {

void write_hits(const Hit* hits, size_t count, int64_t* rows, int32_t* distances) {
    for (size_t at = 0; at < count; ++at) {
        rows[at] = row_of(hits[at]);
        distances[at] = distance_of(hits[at]);
    }
}

struct NearestSink final : Sink {
    Nearest& result;

    explicit NearestSink(Nearest& target) : result(target) {}

    void put(size_t query, const std::vector<Hit>& hits) override {
        const size_t k = result.k;
        if (hits.size() != k) {
            throw Refused{"The mask or the index's file changed during the search."};
        }
        write_hits(hits.data(), k, &result.rows[query * k], &result.distances[query * k]);
    }
};

struct WithinSink final : Sink {
    std::vector<std::vector<Hit>> lists;

    explicit WithinSink(size_t n_queries) : lists(n_queries) {}
    void put(size_t query, const std::vector<Hit>& hits) override { lists[query] = hits; }
};

// Turns the numbers of the rows that a mask kept back into those of the index.
struct RenumberingSink final : Sink {
    Sink& next;
    const uint32_t* rows;

    RenumberingSink(Sink& sink, const uint32_t* kept) : next(sink), rows(kept) {}

    void put(size_t query, const std::vector<Hit>& hits) override {
        std::vector<Hit> renumbered(hits);
        for (Hit& hit : renumbered) hit = make_hit(distance_of(hit), rows[row_of(hit)]);
        next.put(query, renumbered);
    }
};

// Notes how far each of the first queries had to look.
struct ReachSink final : Sink {
    Sink& next;
    Goal goal;
    size_t n_queries;
    uint32_t reaches[2 * Search::kGroupSize];

    ReachSink(Sink& sink, Goal wanted, size_t count) : next(sink), goal(wanted), n_queries(count) {}

    void put(size_t query, const std::vector<Hit>& hits) override {
        if (query < n_queries) {
            reaches[query] = hits.size() == goal.k ? distance_of(hits.back()) : goal.radius;
        }
        next.put(query, hits);
    }
};

}  // namespace

Index::Index(Store store, Method method, const Kernel& kernel)
    : layout_(store.layout()),
      method_(method),
      kernel_(kernel),
      state_{std::make_shared<const Store>(std::move(store)), nullptr} {}

Index::State Index::state() const {
    const std::lock_guard lock(state_mutex_);
    return state_;
}

size_t Index::n_bytes() const {
    const State now = state();
    return now.store->n_bytes() + (now.tables ? now.tables->n_bytes() : 0);
}

void Index::add(const uint8_t* codes, size_t count, Job& job) {
    std::unique_lock adding(adding_, std::try_to_lock);
    while (!adding &&
           !adding.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(50)))
        job.poll();
    auto store = std::make_shared<const Store>(state().store->with_codes(codes, count, job));
    const std::lock_guard lock(state_mutex_);
    state_.store.swap(store);
}

// One thread builds, and the others go on with what there is.
void Index::build_tables_if_due(State& state, Job& job) {
    const size_t n_rows = state.store->n_rows();
    const size_t n_indexed = state.tables ? state.tables->n_rows() : 0;
    const bool asked_for = method_ == Method::kTables && n_indexed <= n_rows / 2;
    if (n_indexed == n_rows || !(planner_.take_order_to_build() || asked_for)) return;
    if (method_ == Method::kAuto && TablePlan(layout_, n_rows).n_bytes > Planner::kMaxBytes) return;
    if (building_.exchange(true)) return;
    const auto done = [](std::atomic<bool>* building) { *building = false; };
    const std::unique_ptr<std::atomic<bool>, decltype(done)> guard(&building_, done);
    try {
        state.tables = std::make_shared<const Tables>(*state.store, job);
    } catch (const std::bad_alloc&) {
        if (method_ == Method::kTables && !state.tables) throw;
        return;
    }
    auto tables = state.tables;
    const std::lock_guard lock(state_mutex_);
    if (!state_.tables || state_.tables->n_rows() < n_rows) state_.tables.swap(tables);
}

// Copying out the rows that a mask keeps pays when they are few or the queries are many.
bool Index::answer_from_kept_rows(const State& state, Queries queries, Goal goal, Mask& mask,
                                  Sink& sink, Job& job) {
    if (!mask.flags() || method_ == Method::kTables) return false;
    const Store& store = *state.store;
    const double density = mask.density();
    if (state.tables && density > 0.1 && planner_.account(goal, queries.count).allows_tables())
        return false;
    const auto pays = [&](double n_kept) {
        // A block with few rows kept gives them up bit by bit, at about 30 times the cost of each.
        const double copying =
            std::min<double>(store.n_rows(), 30 * n_kept) * cost::read_row(layout_) +
            n_kept * cost::write_row(layout_);
        const double saved = cost::scan(layout_, kernel_, store.n_rows(), queries.count) -
                             cost::scan(layout_, kernel_, size_t(n_kept), queries.count);
        return n_kept * layout_.code_bytes < 64 << 20 && 1.2 * copying < saved * queries.count;
    };
    if (!pays(density * store.n_rows()) || !pays(mask.count())) return false;

    const size_t n_kept = mask.count();
    const Store kept =
        Store(layout_).with_words(store.read(mask.plane(), n_kept, job).data(), n_kept, job);
    const Buffer<uint32_t> rows = mask.rows();
    RenumberingSink renumbering(sink, rows.data());
    Mask everything(nullptr, n_kept);
    HitAllowance allowance;
    Search{kept, kernel_, queries.codes, goal, everything, renumbering, allowance, job}.run(
        0, queries.count);
    return true;
}

void Index::answer(State state, Queries queries, Goal goal, Mask& mask, Sink& sink, Job& job) {
    const Store& store = *state.store;
    if (!queries.count || !store.n_rows()) return;
    build_tables_if_due(state, job);

    // Without tables, the first queries of a long batch show whether to build them for the rest.
    const bool undecided = method_ == Method::kAuto && !state.tables;
    const size_t n_first = !undecided                               ? 0
                           : queries.count > 2 * Search::kGroupSize ? Search::kGroupSize
                                                                    : queries.count;
    ReachSink noting(sink, goal, n_first);
    const auto note_scans = [&](double share_of_rows) {
        const double scan_cost =
            cost::scan(layout_, kernel_, size_t(share_of_rows * store.n_rows()), n_first);
        planner_.note_scans(store, {queries.codes, noting.reaches, n_first}, scan_cost,
                            queries.count - n_first);
    };
    if (answer_from_kept_rows(state, queries, goal, mask, noting, job)) {
        if (undecided) note_scans(mask.density());
        return;
    }
    HitAllowance allowance;
    Search search{store, kernel_, queries.codes, goal, mask, noting, allowance, job};
    if (undecided) {
        search.run(0, n_first);
        note_scans(1);
        if (n_first == queries.count) return;
        build_tables_if_due(state, job);
    }
    search.tables = state.tables.get();
    if (method_ == Method::kAuto) search.account = &planner_.account(goal, queries.count);
    search.run(n_first, queries.count);

    n_by_tables_ += search.n_by_tables;
    if (search.n_by_tables && state.tables->n_rows() < store.n_rows()) {
        const size_t n_unindexed = store.n_rows() - state.tables->n_rows();
        planner_.note_unindexed(
            store, search.n_by_tables * cost::scan(layout_, kernel_, n_unindexed, queries.count));
    }
}

Nearest Index::nearest(Queries queries, size_t k, Flags flags, Job& job) {
    State now = state();
    Mask mask = flags.over(now.store->n_rows());
    k = mask.count_up_to(k);
    // Each hit takes 12 bytes, and a thread needs up to 32 for each hit of the query in hand.
    const double n_bytes = k * (12.0 * queries.count + 32);
    require_memory(size_t(std::min(n_bytes, 1e18)));
    Nearest result{k, Buffer<int64_t>(queries.count * k), Buffer<int32_t>(queries.count * k)};
    NearestSink sink(result);
    if (k) answer(std::move(now), queries, {k, layout_.n_bits}, mask, sink, job);
    return result;
}

Ranked Index::nearest_real(const float* queries, size_t n_queries, size_t k, Flags flags,
                           Job& job) {
    const auto rows = store();
    Mask mask = flags.over(rows->n_rows());
    return search_real(*rows, kernel_, queries, n_queries, k, mask, job);
}

Within Index::within(Queries queries, uint32_t radius, Flags flags, Job& job) {
    State now = state();
    Mask mask = flags.over(now.store->n_rows());
    require_memory(64 * queries.count);
    WithinSink sink(queries.count);
    answer(std::move(now), queries, {Goal::kAll, std::min(radius, layout_.n_bits)}, mask, sink,
           job);

    Within result;
    result.offsets = Buffer<int64_t>(queries.count + 1);
    size_t total = result.offsets[0] = 0;
    for (size_t query = 0; query < queries.count; ++query) {
        result.offsets[query + 1] = total += sink.lists[query].size();
    }
    result.rows = Buffer<int64_t>(total);
    result.distances = Buffer<int32_t>(total);
    for (size_t query = 0; query < queries.count; ++query) {
        const std::vector<Hit> hits = std::move(sink.lists[query]);
        const size_t first = result.offsets[query];
        write_hits(hits.data(), hits.size(), result.rows.data() + first,
                   result.distances.data() + first);
        if (hits.size() > 1024) job.poll();
    }
    return result;
}

Pairs Index::pairs(uint32_t radius, Flags flags, Job& job) {
    const auto rows = store();
    Mask mask = flags.over(rows->n_rows());
    Pairs pairs = find_pairs(*rows, kernel_, method_, std::min(radius, layout_.n_bits), mask, job);
    n_by_tables_ += pairs.by_tables;
    return pairs;
}

}  // namespace hashweave
