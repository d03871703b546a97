#include "vectors/search.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "hamming/weights.h"

namespace hashweave {
namespace {

constexpr size_t kBatchSize = 256;
constexpr size_t kPointsAtOnce = 32;  // so that they stay in the cache
constexpr size_t kMaxHitsInBatch = 1 << 21;

// The step to which a query is rounded, in deviations of its offset from the nearest centre. The
// codes' own error grows with that offset too, and so stays the larger.
constexpr float kCoarseStep = 0.9f, kFineStep = 0.3f;
// Weights that overflow their digits by less than this are cut off, which saves a digit.
constexpr float kOverflow = 2;

// An estimate errs by about 0.6 of the row's scale times the query's offset. Candidates are ranked
// with that much added, so that a row of which little is known gets the benefit of the doubt.
constexpr float kDoubt = 0.6f;

// A strange query lies less along the directions in which its rivals differ, so estimates tell them
// apart less well. Its margin grows with this power of its strangeness.
constexpr float kWidening = 0.3f;

// Fewer rows than this say too little of where the margin should start.
constexpr size_t kLeastK = 10;

float square_of(const Quantiser& quantiser, const float* values, size_t count) {
    return quantiser.kernel().real.products(values, values, count).with_self;
}

// A query on its way through the scan.
struct Query {
    const float* vector;
    const float* bases;
    float square;  // of its point
    float unit;    // of margins
    Weights weights;
};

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

// Some queries that read the columns together, each column once for all that want it.
class Batch {
  public:
    Batch(const Quantiser& quantiser, const Atlas& atlas, const Question& question, bool is_fine)
        : atlas_(atlas),
          n_bits_(quantiser.n_bits()),
          kernel_(quantiser.kernel().real),
          router_(atlas, question.flags.data),
          bases_(question.n_queries * quantiser.centres().line()) {
        const size_t count = question.n_queries, n_bits = quantiser.n_bits();
        const Effort effort = question.effort;
        const Buffer<float> points(std::min(count, kPointsAtOnce) * n_bits), whole(n_bits);
        queries.reserve(count);
        lists.reserve(count);
        for (uint32_t number = 0; number < count; ++number) {
            const float* const vector = question.queries + number * quantiser.width();
            float* const point = &points[number % kPointsAtOnce * n_bits];
            float* const bases = &bases_[number * quantiser.centres().line()];
            if (number % kPointsAtOnce == 0) {
                const size_t some = std::min(kPointsAtOnce, count - number);
                quantiser.place_queries(vector, some, point);
                quantiser.score_centres(point, some, bases);
            }
            const float square = square_of(quantiser, point, n_bits);
            const auto [home, strangeness] =
                router_.route(number, bases, square, effort.probes, effort.n_candidates, waves_);
            const float offset =
                std::sqrt(quantiser.metric() == Metric::kInnerProduct
                              ? square
                              : kernel_.squared_distance(point, quantiser.centres()[home], n_bits));
            const float scale = atlas.partitions[home].scale;
            const float unit = std::max(offset * scale * std::pow(strangeness, kWidening), 1e-37f);
            queries.push_back({vector, bases, square, unit,
                               rounded(quantiser, point, offset, is_fine, whole.data())});
            lists.emplace_back(
                Shortlist::Rule{question.k, effort.n_candidates, effort.margin * unit});
        }
    }

    // Fill the lists, and return the number of visits.
    size_t scan(Job& job, double nanoseconds_a_visit) {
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
        return visits.size();
    }

    std::vector<Query> queries;
    std::vector<Shortlist> lists;

  private:
    void sort_by_column(std::vector<Visit>& visits) const {
        std::vector<size_t> starts(atlas_.columns.size() + 1);
        for (const Visit visit : visits) ++starts[visit.column + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        std::vector<Visit> sorted(visits.size());
        for (const Visit visit : visits) sorted[starts[visit.column]++] = visit;
        visits.swap(sorted);
    }

    // For a lone query, threads divide the columns.
    void visit_in_threads(const std::vector<Visit>& visits, size_t n_threads, Job& job) {
        std::vector<Shortlist> others(n_threads - 1, Shortlist(lists[0].rule()));
        job.run(n_threads, n_threads, [&](size_t part) {
            const size_t first = visits.size() * part / n_threads;
            visit(visits.data() + first, visits.size() * (part + 1) / n_threads - first,
                  part ? &others[part - 1] : &lists[0], job);
        });
        for (const Shortlist& other : others) lists[0].merge(other);
    }

    void visit(const Visit* visits, size_t count, Shortlist* targets, Job& job) const {
        Weighed weighed;
        const size_t n_lines = column_bytes(n_bits_) / kCacheLine;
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
                kernel_.weigh({planes, &tail.corrections, {next, kCacheLine, share}},
                              queries[query].weights.query(), queries[query].bases,
                              targets[query].floor(), weighed);
                targets[query].offer(weighed, router_.kept(number),
                                     [&](uint32_t bit) { return tail.rows[bit]; });
                if (at % 4096 == 4095) job.poll();
            }
        }
    }

    const Atlas& atlas_;
    const size_t n_bits_;
    const RealKernel& kernel_;
    Router router_;
    const Buffer<float> bases_;
    Waves waves_;
};

}  // namespace

// `finish(query, candidates, next, count, rows, scores)` writes one query's line of the result.
// `next` has the candidates of the query after it.
template <class Finish>
Ranked Searcher::answer(Question question, size_t n_wanted, bool is_fine, Job& job,
                        const Finish& finish) const {
    const size_t n_queries = question.n_queries, n_bits = quantiser_.n_bits();
    size_t& most = question.effort.n_candidates;
    most = question.flags.over(atlas_.n_rows).count_up_to(std::max(question.k, most));
    question.k = std::min(std::max(question.k, kLeastK), most);
    Ranked found = Ranked::with_room(n_queries, std::min(n_wanted, most));
    if (!found.k || !n_queries) return found;

    const double visit = (n_bits + 200) * quantiser_.kernel().plane_cost;
    const double share = std::min(1.0, question.effort.probes / 4 / atlas_.bonuses.size());
    const double each = quantiser_.centres().cost() + visit * (1 + share * atlas_.columns.size()) +
                        n_bits * (10 + most / 4.0);
    const size_t n_threads = std::min(n_queries, job.threads_for(each * n_queries));
    const size_t size = std::clamp<size_t>(kMaxHitsInBatch / most, 1, kBatchSize);
    const size_t n_batches = divide_up(divide_up(n_queries, size), n_threads) * n_threads;
    job.run(n_batches, n_threads, [&](size_t number) {
        const size_t first = n_queries * number / n_batches;
        Question some = question;
        some.queries += first * quantiser_.width();
        some.n_queries = n_queries * (number + 1) / n_batches - first;
        Batch batch(quantiser_, atlas_, some, is_fine);
        n_visits_ += batch.scan(job, n_threads > 1 ? 0 : 3 * visit);
        std::vector<Rank> ranks, next = std::move(batch.lists[0].finish());
        for (size_t query = 0, at = first * found.k; query < some.n_queries;
             ++query, at += found.k) {
            ranks = std::exchange(next, {});
            if (query + 1 < some.n_queries) next = std::move(batch.lists[query + 1].finish());
            finish(batch.queries[query], ranks, next, found.k, &found.rows[at], &found.scores[at]);
            job.poll();
        }
    });
    return found;
}

Ranked Searcher::rerank(const Question& question, const Originals& originals, Job& job) const {
    const bool is_distance = quantiser_.metric() == Metric::kEuclidean;
    const auto finish = [&](const Query& query, std::vector<Rank>& ranks, const auto& next,
                            size_t k, int64_t* rows, float* scores) {
        originals.rescore(query.vector, ranks.data(), ranks.size(), job, next);
        write_best(ranks, k, rows, scores);
        for (size_t at = 0; at < k && is_distance; ++at) scores[at] = std::abs(scores[at]);
    };
    return answer(question, question.k, false, job, finish);
}

Ranked Searcher::estimate(const Question& question, Job& job) const {
    const Metric metric = quantiser_.metric();
    const auto finish = [&](const Query& query, std::vector<Rank>& ranks, const auto&, size_t k,
                            int64_t* rows, float* scores) {
        const float length = std::sqrt(square_of(quantiser_, query.vector, quantiser_.width()));
        write_best(ranks, k, rows, scores);
        std::transform(scores, scores + k, scores, [&](float merit) {
            if (metric == Metric::kInnerProduct) return merit * length;
            const float square = std::max(query.square - 2 * merit, 0.0f);
            return metric == Metric::kCosine ? std::max(1 - square / 2, -1.0f) : std::sqrt(square);
        });
    };
    Question exact = question;
    exact.effort.margin = 0;
    return answer(exact, question.k, true, job, finish);
}

Ranked Searcher::propose(const Question& question, Job& job) const {
    const auto finish = [&](const Query& query, std::vector<Rank>& ranks, const auto&, size_t room,
                            int64_t* rows, float* lags) {
        const size_t count = ranks.size(), k = std::min(std::max(question.k, kLeastK), count);
        std::sort(ranks.begin(), ranks.end());
        for (size_t at = 0; at < room; ++at) {
            rows[at] = at < count ? int64_t{uint32_t(ranks[at])} : -1;
            lags[at] =
                at < count ? (score_of(ranks[k - 1]) - score_of(ranks[at])) / query.unit : INFINITY;
        }
    };
    return answer(question, SIZE_MAX, false, job, finish);
}

}  // namespace hashweave
