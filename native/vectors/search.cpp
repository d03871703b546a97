#include "vectors/search.h"

#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "hamming/weights.h"

namespace hashweave {
float tune(const char* name, float otherwise) { const char* t = std::getenv(name); return t ? std::atof(t) : otherwise; }
namespace {

const size_t kBatchSize = tune("BATCH", 256);
constexpr size_t kMaxHitsInBatch = 1 << 21;

// The step to which a query is rounded, in deviations of its offset from the nearest centre. The
// codes' own error grows with that offset too, and so stays the larger.
const float kCoarseStep = tune("STEP", 0.9f), kFineStep = 0.2f;
// Weights that overflow their digits by less than this are cut off, which saves a digit.
const float kOverflow = tune("OVER", 2);

// Candidates are ranked by their estimates plus this many deviations of the error, so that a row
// with a long residual, of which little is known, gets the benefit of the doubt.
const float kDoubt = tune("DOUBT", 0.6f);
// Likewise under inner products, a partition's best row can lie this many scales beyond its centre.
const float kReach = tune("REACH", 2.5f);
const float kAlpha = tune("ALPHA", 0);
const size_t kPrefetch = tune("PRE", 1);

}  // namespace

// Some queries that read the columns together, each column once for all that want it.
class Searcher::Batch {
  public:
    Batch(const Searcher& searcher, const float* vectors, size_t count, Effort effort,
          const uint8_t* flags, Job& job)
        : searcher_(searcher),
          quantiser_(searcher.quantiser_),
          kernel_(quantiser_.kernel().real),
          effort_(effort),
          flags_(flags),
          job_(job),
          vectors_(vectors),
          points_(count * quantiser_.n_bits()),
          bases_(count * quantiser_.centres().line()),
          order_(quantiser_.centres().count()),
          last_visitor_(searcher.columns_.size(), UINT32_MAX),
          kept_(flags ? searcher.columns_.size() : 0) {
        quantiser_.place_queries(vectors, count, points_.data());
        quantiser_.score_centres(points_.data(), count, bases_.data());
        weights_.reserve(count);
        for (uint32_t query = 0; query < count; ++query) {
            route(query);
            weights_.push_back(rounded(query, uint32_t(order_[0])));
            lists_.emplace_back(effort.n_candidates);
        }
    }

    void scan(size_t n_threads) {
        for (std::vector<Visit>& visits : waves_) {
            if (lists_.size() > 1) sort_by_column(visits);
            if (n_threads == 1 || &visits != &waves_[kWaves - 1]) {
                visit(visits.data(), visits.size(), lists_);
                continue;
            }
            std::vector<std::vector<Shortlist>> parts(n_threads);
            job_.run(n_threads, n_threads, [&](size_t part) {
                while (parts[part].size() < lists_.size()) {
                    parts[part].emplace_back(effort_.n_candidates);
                }
                const size_t first = visits.size() * part / n_threads;
                visit(visits.data() + first, visits.size() * (part + 1) / n_threads - first,
                      parts[part]);
            });
            for (std::vector<Shortlist>& part : parts) {
                for (size_t query = 0; query < part.size(); ++query) lists_[query].merge(part[query]);
            }
        }
    }

    void finish(size_t query, const Originals* originals, size_t k, int64_t* rows, float* scores) {
        const float* const vector = vectors_ + query * quantiser_.width();
        Rank* const best = lists_[query].best();
        if (originals) originals->rescore(vector, best, effort_.n_candidates, job_);
        if (k < effort_.n_candidates) select_best(best, effort_.n_candidates, k);
        std::sort(best, best + k);
        const Metric metric = quantiser_.metric();
        const float square = square_of(point(query), quantiser_.n_bits());
        const float length = std::sqrt(square_of(vector, quantiser_.width()));
        for (size_t at = 0; at < k; ++at) {
            const float merit = score_of(best[at]), squared_distance = square - 2 * merit;
            rows[at] = uint32_t(best[at]);
            if (originals) {
                scores[at] = metric == Metric::kEuclidean ? std::abs(merit) : merit;
            } else if (metric == Metric::kInnerProduct) {
                scores[at] = merit * length;
            } else if (metric == Metric::kCosine) {
                scores[at] = std::clamp(1 - squared_distance / 2, -1.0f, 1.0f);
            } else {
                scores[at] = std::sqrt(std::max(squared_distance, 0.0f));
            }
        }
    }

  private:
    // The nearest partitions go first, so that few rows of the others reach the shortlist's floor.
    static constexpr size_t kWaves = 3;

    struct Visit {
        uint32_t column, query;
    };
    // The rows of a column that the mask keeps, worked out when a query first asks.
    struct Kept {
        uint64_t plane[kColumnWords];
        size_t n_rows = SIZE_MAX;
    };

    const float* point(size_t query) const { return &points_[query * quantiser_.n_bits()]; }
    const float* bases(size_t query) const { return &bases_[query * quantiser_.centres().line()]; }
    float square_of(const float* values, size_t count) const {
        return kernel_.products(values, values, count).with_self;
    }

    // List the query's visits, and leave its best partition first in `order_`.
    void route(uint32_t query) {
        const size_t n_partitions = order_.size(), n_probes = effort_.n_probes;
        const float reach = (quantiser_.metric() == Metric::kInnerProduct ? kReach : kAlpha) * std::sqrt(square_of(point(query), quantiser_.n_bits()));
        const float* const own = bases(query);
        for (uint32_t at = 0; at < n_partitions; ++at) {
            order_[at] = make_rank(own[at] + reach * searcher_.reaches_[at], at);
        }
        const size_t ends[kWaves] = {1, divide_up(n_probes, 8), n_probes};
        for (size_t wave = kWaves, count = n_partitions; wave-- > 0; count = ends[wave]) {
            if (ends[wave] < count) select_best(order_.data(), count, ends[wave]);
        }
        size_t n_taken = 0, n_read = 0, n_kept = 0;
        const auto take = [&](size_t end, std::vector<Visit>& visits) {
            for (; n_taken < end; ++n_taken) {
                size_t first = 0;
                for (const Segment* segment : searcher_.segments_) {
                    const Segment::Range& range = segment->range(uint32_t(order_[n_taken]));
                    for (uint32_t at = first + range.begin; at < first + range.end; ++at) {
                        if (std::exchange(last_visitor_[at], query) == query) continue;
                        const size_t some = flags_ ? kept(at).n_rows : searcher_.columns_[at].n_rows;
                        if (some) visits.push_back({at, query});
                        n_read += searcher_.columns_[at].n_rows;
                        n_kept += some;
                    }
                    first += segment->n_columns();
                }
            }
        };
        for (size_t wave = 0; wave < kWaves; ++wave) take(ends[wave], waves_[wave]);
        const size_t wanted = std::max(n_read, effort_.n_candidates);
        while (n_kept < wanted && n_taken < n_partitions) {
            const size_t n_left = n_partitions - n_taken, more = std::min(n_left, n_taken / 2 + 1);
            select_best(&order_[n_taken], n_left, more);
            take(n_taken + more, waves_[kWaves - 1]);
        }
    }

    const Kept& kept(size_t column) {
        Kept& kept = kept_[column];
        if (kept.n_rows != SIZE_MAX) return kept;
        const ColumnTail& tail = *searcher_.columns_[column].tail;
        uint8_t flags[kColumnRows];
        for (size_t bit = 0; bit < kColumnRows; ++bit) flags[bit] = flags_[tail.rows[bit]];
        kept.n_rows = 0;
        for (size_t word = 0; word < kColumnWords; ++word) {
            kept.plane[word] = pack_flags(flags + 64 * word, 64) & tail.held[word];
            kept.n_rows += popcount(kept.plane[word]);
        }
        return kept;
    }

    Weights rounded(size_t query, size_t nearest) const {
        const size_t n_bits = quantiser_.n_bits();
        const float* const values = point(query);
        const float square = square_of(values, n_bits);
        const float offset = std::sqrt(
            quantiser_.metric() == Metric::kInnerProduct
                ? square
                : kernel_.squared_distance(values, quantiser_.centres()[nearest], n_bits));
        const float least = Weights::least_step(values, n_bits, kMaxDigits);
        const float step = std::max(least, (effort_.is_fine ? kFineStep : kCoarseStep) * offset /
                                               std::sqrt(float(n_bits)));
        const float largest = Weights::largest(values, n_bits) / step;
        const uint32_t n_digits = bit_width(uint32_t(std::max(largest - kOverflow, 2.0f)) + 1);
        Weights weights(values, n_bits, step, std::min(n_digits, kMaxDigits));
        // The unit at which the rounded query's product with the query is right.
        const std::vector<float> whole(weights.whole().begin(), weights.whole().end());
        const float product = kernel_.products(values, whole.data(), n_bits).with_query;
        weights.set_scale(product > 0 ? square / product : 0, effort_.is_fine ? 0 : kDoubt * offset);
        weights.lay_out(kColumnBytes, n_bits);
        return weights;
    }

    void sort_by_column(std::vector<Visit>& visits) const {
        std::vector<size_t> starts(searcher_.columns_.size() + 1);
        for (const Visit visit : visits) ++starts[visit.column + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        std::vector<Visit> sorted(visits.size());
        for (const Visit visit : visits) sorted[starts[visit.column]++] = visit;
        visits.swap(sorted);
    }

    void visit(const Visit* visits, size_t count, std::vector<Shortlist>& lists) const {
        Weighed weighed;
        for (size_t at = 0; at < count; ++at) {
            const auto [number, query] = visits[at];
            const Column& column = searcher_.columns_[number];
            const ColumnTail& tail = *column.tail;
            kernel_.weigh(column.planes, tail.corrections, weights_[query].query(), bases(query),
                          lists[query].floor(), weighed);
            lists[query].offer(weighed, flags_ ? kept_[number].plane : tail.held,
                               [&](uint32_t bit) { return tail.rows[bit]; });
            if (at % 4096 == 4095) job_.poll();
        }
    }

    const Searcher& searcher_;
    const Quantiser& quantiser_;
    const RealKernel& kernel_;
    const Effort effort_;
    const uint8_t* const flags_;
    Job& job_;

    const float* const vectors_;
    const Buffer<float> points_, bases_;
    std::vector<Weights> weights_;
    std::vector<Shortlist> lists_;
    std::vector<Visit> waves_[kWaves];

    std::vector<Rank> order_;             // the partitions, for the query being routed
    std::vector<uint32_t> last_visitor_;  // for each column
    std::vector<Kept> kept_;
};

Searcher::Searcher(const Quantiser& quantiser, std::vector<const Segment*> segments)
    : quantiser_(quantiser), reaches_(quantiser.centres().count()) {
    for (const Segment* segment : segments) {
        if (segment->first_row() != n_rows() || segment->n_bits() != quantiser.n_bits() ||
            segment->n_partitions() != reaches_.size()) {
            throw std::invalid_argument("the segments do not fit together");
        }
        segments_.push_back(segment);
        for (size_t at = 0; at < segment->n_columns(); ++at) {
            columns_.push_back({segment->planes(at), &segment->tail(at), segment->n_rows_in(at)});
        }
        for (size_t at = 0; at < reaches_.size(); ++at) {
            reaches_[at] = std::max(reaches_[at], segment->range(at).reach);
        }
    }
}

Scored Searcher::search(const float* queries, size_t n_queries, size_t k, Effort effort, Mask& mask,
                        const Originals* originals, Job& job) const {
    effort.n_probes = std::clamp<size_t>(effort.n_probes, 1, reaches_.size());
    effort.n_candidates = mask.count_up_to(std::max(k, effort.n_candidates));
    Scored found = Scored::with_room(n_queries, k = std::min(k, effort.n_candidates));
    if (!k || !n_queries) return found;

    const size_t n_bits = quantiser_.n_bits();
    const double n_visits = 1 + double(columns_.size()) * effort.n_probes / reaches_.size();
    const double scanning = n_visits * (n_bits + 100) * quantiser_.kernel().plane_cost / 3;
    const double rest = quantiser_.centres().cost() + 0.3 * n_bits * (effort.n_candidates + 20);
    const size_t n_threads = std::min(n_queries, job.threads_for((scanning + rest) * n_queries));
    // A lone query waits on memory, and its threads divide the columns.
    const size_t n_parts = n_queries == 1 ? job.threads_for(2 * scanning) : 1;
    const size_t most = std::clamp<size_t>(kMaxHitsInBatch / effort.n_candidates, 1, kBatchSize);
    const size_t n_batches = divide_up(divide_up(n_queries, most), n_threads) * n_threads;
    job.run(n_batches, n_threads, [&](size_t number) {
        const size_t first = n_queries * number / n_batches;
        const size_t count = n_queries * (number + 1) / n_batches - first;
        Batch batch(*this, queries + first * quantiser_.width(), count, effort, mask.flags(), job);
        batch.scan(n_parts);
        for (size_t query = 0, at = first * k; query < count; ++query, at += k) {
            batch.finish(query, originals, k, &found.rows[at], &found.scores[at]);
            job.poll();
        }
    });
    return found;
}

}  // namespace hashweave
