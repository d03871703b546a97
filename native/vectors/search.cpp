#include "vectors/search.h"

#include <cmath>

#include "vectors/rerank.h"

namespace hashweave {
namespace {

constexpr size_t kBatchSize = 256;
constexpr size_t kMaxHitsInBatch = 1 << 21;

// Fewer rows than this say too little of where the margin should start.
constexpr size_t kLeastK = 10;

}  // namespace

// `finish(batch, count, rows, scores)` writes a line of `count` rows for each query of the batch.
template <class Finish>
Ranked Searcher::answer(Question question, size_t n_wanted, Purpose purpose, Job& job,
                        const Finish& finish) const {
    const size_t n_queries = question.n_queries, n_bits = quantiser_.n_bits();
    size_t& most = question.effort.n_candidates;
    most = atlas_.count_up_to(std::max(question.k, most), question.flags);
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
        VectorBatch batch(quantiser_, atlas_, some, purpose);
        batch.scan(job, n_threads > 1 ? 0 : 3 * visit);
        finish(batch, found.k, &found.rows[first * found.k], &found.scores[first * found.k]);
        n_visits_ += batch.n_visits;
    });
    return found;
}

Ranked Searcher::rerank(const Question& question, const Originals& originals, Job& job) const {
    const auto finish = [&](VectorBatch& batch, size_t k, int64_t* rows, float* scores) {
        rerank_batch(batch, originals, job, k, rows, scores);
    };
    return answer(question, question.k, Purpose::kCandidates, job, finish);
}

Ranked Searcher::estimate(const Question& question, Job& job) const {
    return estimate_for(Purpose::kEstimates, question, job);
}

Ranked Searcher::estimate_confined(const Question& question, Job& job) const {
    return estimate_for(Purpose::kConfined, question, job);
}

Ranked Searcher::estimate_for(Purpose purpose, Question question, Job& job) const {
    const float filler = quantiser_.metric() == Metric::kEuclidean ? INFINITY : -INFINITY;
    const auto finish = [&](VectorBatch& batch, size_t k, int64_t* rows, float* scores) {
        for (size_t number = 0; number < batch.queries.size(); ++number, rows += k, scores += k) {
            Shortlist& list = batch.lists[number];
            std::vector<Rank>& ranks =
                purpose == Purpose::kConfined ? list.finish_short() : list.finish();
            const size_t count = std::min(k, ranks.size());
            const VectorQuery& query = batch.queries[number];
            const Scoring scoring(quantiser_, query.vector, query.route.square);
            write_best(ranks, count, rows, scores);
            for (size_t at = 0; at < count; ++at) scores[at] = scoring.score(scores[at]);
            std::fill(rows + count, rows + k, -1);
            std::fill(scores + count, scores + k, filler);
            job.poll();
        }
    };
    question.effort.margin = 0;
    question.effort.deepens = false;
    return answer(question, question.k, purpose, job, finish);
}

Ranked Searcher::propose(Question question, Job& job) const {
    const auto finish = [&](VectorBatch& batch, size_t room, int64_t* rows, float* lags) {
        for (size_t number = 0; number < batch.queries.size(); ++number) {
            std::vector<Rank>& ranks = batch.lists[number].finish();
            std::sort(ranks.begin(), ranks.end());
            const float kth = score_of(ranks[batch.question.k - 1]);
            for (size_t at = 0; at < room; ++at) {
                const bool is_held = at < ranks.size();
                *rows++ = is_held ? int64_t{uint32_t(ranks[at])} : -1;
                *lags++ =
                    is_held ? (kth - score_of(ranks[at])) / batch.queries[number].unit : INFINITY;
            }
            job.poll();
        }
    };
    question.effort.deepens = false;
    return answer(question, SIZE_MAX, Purpose::kCandidates, job, finish);
}

}  // namespace hashweave
