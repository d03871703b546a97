#include "vectors/rerank.h"

#include <cmath>
#include <optional>
#include <utility>

namespace hashweave {
namespace {

// The deviation of a candidate's estimate, in errors. Rounding the query adds to the codes' own.
constexpr float kDeviation = 0.66f;

// A risk is up to twice the loss, for the rows that were lost scored more than those found in their
// place. Deepening aims at the first of these. The second is let stand, and the third is not worth
// another scan; but less for a strange query, whose effort was not measured on its like.
constexpr float kLowRisk = 0.035f, kFairRisk = 0.09f, kMostRisk = 0.125f;

// An effort reads enough partitions by itself if it has the slack that a query in any direction
// needs, which rows in clear clusters do not, and if the query is no stranger than most rows are.
constexpr float kAmpleSlack = 1.25f, kMostStrangeness = 1.4f;

// A query goes deeper by this many columns at a time, and looks at its scores in between.
constexpr size_t kColumnsAtOnce = 4;

// The chance that a normal variable exceeds `x` deviations (Abramowitz and Stegun, 26.2.18).
float normal_tail(float x) {
    const float size = std::min(std::abs(x), 9.0f);
    const float root =
        1 + size * (0.196854f + size * (0.115194f + size * (0.000344f + size * 0.019527f)));
    return 0.5f - std::copysign(0.5f - 0.5f / (root * root * root * root), x);
}

// One query's best rows so far, in order. The next query takes over the memory.
struct BestRows {
    std::vector<Rank> ranks;
    std::vector<float> merits;
};

// One query's rerank.
class Rerank {
  public:
    // The candidates within the margin go first.
    Rerank(VectorBatch& batch, uint32_t number, const Originals& originals, Job& job,
           BestRows& room)
        : batch_(batch),
          number_(number),
          query_(batch.queries[number]),
          originals_(originals),
          job_(job),
          scoring_(batch.quantiser, query_.vector, query_.route.square),
          best_(room.ranks),
          merits_(room.merits) {
        Shortlist& list = batch.lists[number];
        candidates_ = std::move(list.finish());
        floor_ = list.floor();
        level_ = std::max(floor_, list.kth() - batch.question.effort.margin * query_.unit);
        n_taken_ = move_first(candidates_.data(), candidates_.size(), level_);
    }

    const std::vector<Rank>& candidates() const { return candidates_; }

    // The best rows in order. `next` has the candidates of the query after this one.
    const std::vector<Rank>& run(const std::vector<Rank>& next) {
        best_.clear();
        take(candidates_.data(), n_taken_, next);
        const Effort& effort = batch_.question.effort;
        if (!effort.deepens) return best_;
        const float tolerance = 1 / std::min(query_.route.strangeness, 2.0f);
        const bool is_risky = risk(level_) > tolerance * kFairRisk;
        if (is_risky) take_spare();
        std::vector<uint32_t> rivals;
        if (effort.slack < kAmpleSlack || query_.route.strangeness > kMostStrangeness) {
            rivals = batch_.router.rivals(query_.route, merits_.back());
        }
        if (!rivals.empty() || (is_risky && risk(level_) > tolerance * kMostRisk)) deepen(rivals);
        return best_;
    }

  private:
    // Move the ranks that reach a level to the front, and count them.
    static size_t move_first(Rank* ranks, size_t count, float level) {
        const Rank last = make_rank(level, UINT32_MAX);
        Rank* end = ranks;
        for (Rank* at = ranks; at < ranks + count; ++at) {
            const Rank rank = std::exchange(*at, *end);
            *end = rank;
            end += rank <= last;
        }
        return end - ranks;
    }

    // Rescore some rows, and keep the best so far. A row may come twice.
    void take(Rank* ranks, size_t count, const std::vector<Rank>& next = {}) {
        const size_t k = batch_.question.k;
        originals_.rescore(query_.vector, ranks, count, job_, next);
        if (!best_.empty()) count = move_first(ranks, count, score_of(best_.back()));
        if (!count) return;
        if (count > k) select_best(ranks, count, k);
        best_.insert(best_.end(), ranks, ranks + std::min(count, k));
        std::sort(best_.begin(), best_.end());
        best_.erase(std::unique(best_.begin(), best_.end()), best_.end());
        best_.resize(k);
        merits_.resize(k);
        for (size_t at = 0; at < k; ++at) merits_[at] = scoring_.merit(score_of(best_[at]));
    }

    float risk(float level) const {
        const float lowest = level - kDoubt * query_.error,
                    factor = 1 / (kDeviation * query_.error);
        float sum = 0;
        for (const float merit : merits_) sum += normal_tail((merit - lowest) * factor);
        return sum / merits_.size();
    }

    // The level at which the risk is low, by bisection.
    float safe_level() const {
        float level = merits_.back() - query_.error;
        for (float step = 1; step > 0.02f; step /= 2) {
            if (risk(level + step * query_.error) <= kLowRisk) level += step * query_.error;
        }
        return level;
    }

    void take_spare() {
        level_ = std::clamp(safe_level(), floor_, level_);
        Rank* const spare = candidates_.data() + n_taken_;
        take(spare, move_first(spare, candidates_.size() - n_taken_, level_));
    }

    // Read the rivals while they remain such. Then the first columns are read again if the risk in
    // them is still too high.
    void deepen(const std::vector<uint32_t>& rivals) {
        Router& router = batch_.router;
        const Route& route = query_.route;
        Waves first;
        router.route(number_, route.bases, route.square, batch_.question.effort.breadth(), first);
        std::vector<Visit> visits;
        Router::Reading reading;
        for (const uint32_t partition : rivals) {
            if (!router.may_reach(route, partition, merits_.back())) continue;
            router.add_visits(number_, partition, visits, reading);
            if (visits.size() >= kColumnsAtOnce) read(std::exchange(visits, {}), INFINITY);
        }
        read(visits, INFINITY);
        if (risk(level_) <= 1.5f * kLowRisk) return;
        for (const std::vector<Visit>& wave : first) read(wave, level_);
    }

    // Take the rows of some columns from the safe level up to `ceiling`.
    void read(const std::vector<Visit>& visits, float ceiling) {
        for (size_t at = 0; at < visits.size(); at += kColumnsAtOnce) {
            const size_t count = std::min(kColumnsAtOnce, visits.size() - at);
            std::vector<Rank> ranks = batch_.reaching(&visits[at], count, safe_level(), job_);
            const size_t n_above =
                move_first(ranks.data(), ranks.size(), std::nextafter(ceiling, INFINITY));
            take(ranks.data() + n_above, ranks.size() - n_above);
            job_.poll();
        }
    }

    VectorBatch& batch_;
    const uint32_t number_;
    const VectorQuery& query_;
    const Originals& originals_;
    Job& job_;
    const Scoring scoring_;
    std::vector<Rank>& best_;
    std::vector<float>& merits_;
    std::vector<Rank> candidates_;
    float floor_, level_;  // the least estimates that the scan kept, and that were reranked
    size_t n_taken_;
};

}  // namespace

void rerank_batch(VectorBatch& batch, const Originals& originals, Job& job, size_t k, int64_t* rows,
                  float* scores) {
    const bool is_distance = batch.quantiser.metric() == Metric::kEuclidean;
    const std::vector<Rank> none;
    BestRows room;
    std::optional<Rerank> turns[2];
    turns[0].emplace(batch, 0, originals, job, room);
    for (uint32_t number = 0; number < batch.queries.size(); ++number) {
        std::optional<Rerank>& next = turns[(number + 1) % 2];
        const bool is_last = number + 1 == batch.queries.size();
        if (!is_last) next.emplace(batch, number + 1, originals, job, room);
        const std::vector<Rank>& best = turns[number % 2]->run(is_last ? none : next->candidates());
        for (size_t at = 0; at < k; ++at) {
            *rows++ = uint32_t(best[at]);
            *scores++ = is_distance ? std::abs(score_of(best[at])) : score_of(best[at]);
        }
        job.poll();
    }
}

}  // namespace hashweave
