#include "vectors/batch.h"

#include <cmath>
#include <numeric>

namespace hashweave {
namespace {

constexpr size_t kPointsAtOnce = 32;  // so that they stay in the cache

// The step to which a query is rounded, in deviations of its offset from the nearest centre. The
// codes' own error grows with that offset too, and so stays the larger.
constexpr float kCoarseStep = 0.9f, kFineStep = 0.3f;
// Weights that overflow their digits by less than this are cut off, which saves a digit.
constexpr float kOverflow = 2;

// A strange query lies less along the directions in which its rivals differ, so estimates tell them
// apart less well. Its margin grows with this power of its strangeness.
constexpr float kWidening = 0.3f;

// A query that may deepen keeps rows beyond its margin, by this many errors, to spare it a scan.
constexpr float kSpare = 0.2f;

// The weights of a point that lies `offset` from its nearest centre. `whole` is room for another.
Weights rounded(const Quantiser& quantiser, const float* point, float offset, bool is_fine,
                float* whole) {
    const RealKernel& kernel = quantiser.kernel().real;
    const size_t n_bits = quantiser.n_bits();
    const Sizes sizes = kernel.sizes(point, n_bits);
    const float wanted = (is_fine ? kFineStep : kCoarseStep) * offset / std::sqrt(float(n_bits));
    const float step = std::max(wanted, Weights::least_step(sizes, n_bits, kMaxDigits));
    const float needed = std::max(sizes.largest / step - kOverflow, 2.0f);
    const uint32_t n_digits = std::min(bit_width(uint32_t(needed) + 1), kMaxDigits);
    Weights weights(kernel, point, n_bits, step, n_digits, whole);
    // The unit at which the rounded point's product with the point is right.
    const auto [product, square] = kernel.products(whole, point, n_bits);
    weights.set_scale(product > 0 ? square / product : 0, is_fine ? 0 : kDoubt * offset);
    weights.lay_out(kColumnBytes, n_bits);
    return weights;
}

}  // namespace

VectorBatch::VectorBatch(const Quantiser& quantiser, const Atlas& atlas, const Question& question,
                         Purpose purpose)
    : quantiser(quantiser),
      question(question),
      router(atlas, question.flags.data),
      atlas_(atlas),
      bases_(question.n_queries * quantiser.centres().line()) {
    const size_t count = question.n_queries, n_bits = quantiser.n_bits();
    const Buffer<float> points(std::min(count, kPointsAtOnce) * n_bits), whole(n_bits);
    queries.reserve(count);
    lists.reserve(count);
    for (size_t number = 0; number < count; ++number) {
        const float* const vector = question.queries + number * quantiser.width();
        float* const point = &points[number % kPointsAtOnce * n_bits];
        float* const bases = &bases_[number * quantiser.centres().line()];
        if (number % kPointsAtOnce == 0) {
            const size_t some = std::min(kPointsAtOnce, count - number);
            quantiser.place_queries(vector, some, point);
            quantiser.score_centres(point, some, bases);
        }
        add(vector, point, bases, purpose, whole.data());
    }
}

void VectorBatch::add(const float* vector, const float* point, float* bases, Purpose purpose,
                      float* whole) {
    const RealKernel& kernel = quantiser.kernel().real;
    const Effort& effort = question.effort;
    const size_t n_bits = quantiser.n_bits();
    const uint32_t number = queries.size();
    const float square = kernel.products(point, point, n_bits).with_self;
    const Route route = purpose == Purpose::kConfined
                            ? router.confine(number, bases, square, effort.slack, waves_)
                            : router.route(number, bases, square, effort.breadth(), waves_);
    // An estimate of a whole scan depends on no other row, and so not on the home that they settle.
    const bool is_whole = purpose == Purpose::kEstimates && std::isinf(effort.probes);
    const float* const centre = quantiser.centres()[is_whole ? router.nearest(bases) : route.home];
    const float offset = std::sqrt(quantiser.metric() == Metric::kInnerProduct
                                       ? square
                                       : kernel.squared_distance(point, centre, n_bits));
    const float error = std::max(offset * atlas_.partitions[route.home].scale, 1e-37f);
    const float unit = error * std::pow(route.strangeness, kWidening);
    const bool is_fine = purpose != Purpose::kCandidates;
    queries.push_back(
        {vector, route, error, unit, rounded(quantiser, point, offset, is_fine, whole)});
    const float margin = effort.margin * unit + effort.deepens * kSpare * error;
    lists.emplace_back(Shortlist::Rule{question.k, effort.n_candidates, margin});
}

void VectorBatch::scan(Job& job, double nanoseconds_a_visit) {
    auto& [visits, later] = waves_;
    if (queries.size() > 1) {
        for (std::vector<Visit>& wave : waves_) sort_by_column(wave);
    }
    visits.insert(visits.end(), later.begin(), later.end());
    if (queries.size() > 1) {
        visit(visits.data(), visits.size(), lists.data(), job);
    } else {
        visit_in_threads(visits, job.threads_for(nanoseconds_a_visit * visits.size()), job);
    }
    n_visits += visits.size();
}

std::vector<Rank> VectorBatch::reaching(const Visit* visits, size_t count, float floor, Job& job) {
    if (!count) return {};
    Shortlist& list = lists[visits->query] = Shortlist::of_all_from(floor);
    visit(visits, count, lists.data(), job);
    n_visits += count;
    return std::move(list.finish_short());
}

void VectorBatch::sort_by_column(std::vector<Visit>& visits) const {
    std::vector<size_t> starts(atlas_.columns.size() + 1);
    for (const Visit visit : visits) ++starts[visit.column + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Visit> sorted(visits.size());
    for (const Visit visit : visits) sorted[starts[visit.column]++] = visit;
    visits.swap(sorted);
}

// For a lone query, threads divide the columns.
void VectorBatch::visit_in_threads(const std::vector<Visit>& visits, size_t n_threads, Job& job) {
    std::vector<Shortlist> others(n_threads - 1, Shortlist(lists[0].rule()));
    job.run(n_threads, n_threads, [&](size_t part) {
        const size_t first = visits.size() * part / n_threads;
        visit(visits.data() + first, visits.size() * (part + 1) / n_threads - first,
              part ? &others[part - 1] : &lists[0], job);
    });
    for (const Shortlist& other : others) lists[0].merge(other);
}

void VectorBatch::visit(const Visit* visits, size_t count, Shortlist* targets, Job& job) const {
    Weighed weighed;
    const RealKernel& kernel = quantiser.kernel().real;
    const size_t n_lines = column_bytes(quantiser.n_bits()) / kCacheLine;
    for (size_t at = 0, end = 0; at < count;) {
        const uint32_t number = visits[at].column;
        while (end < count && visits[end].column == number) ++end;
        // The visits to a column share out the prefetching of the next.
        const uint32_t share = end < count ? divide_up(n_lines, end - at) : 0;
        const Atlas::Column& coming = atlas_.columns[visits[end < count ? end : at].column];
        const uint8_t* const planes = atlas_.columns[number].planes;
        const ColumnTail& tail = *atlas_.columns[number].tail;
        for (auto next = uintptr_t(coming.planes); at < end; ++at, next += share * kCacheLine) {
            const uint32_t query = visits[at].query;
            kernel.weigh({planes, &tail.corrections, {next, kCacheLine, share}},
                         queries[query].weights.query(), queries[query].route.bases,
                         targets[query].floor(), weighed);
            targets[query].offer(weighed, router.kept(number),
                                 [&](uint32_t bit) { return tail.rows[bit]; });
            if (at % 4096 == 4095) job.poll();
        }
    }
}

}  // namespace hashweave
