#include "entities/inputs.h"

#include <cmath>

namespace hashweave {
namespace {

constexpr size_t kPairsATask = 4096, kAhead = 8;

// The library's log1p takes several times as long, for digits that no network needs.
float log_of_more(float amount) { return std::log(1 + amount); }

// The sum over other rows of the product of two rows' chances with each.
float shared_partners(const Context& of, size_t first, size_t second) {
    int32_t a = of.partner_starts[first], a_end = of.partner_starts[first + 1];
    int32_t b = of.partner_starts[second], b_end = of.partner_starts[second + 1];
    if (a_end - a > b_end - b) std::swap(a, b), std::swap(a_end, b_end);
    const bool is_skewed = b_end - b > 16 * (a_end - a);
    float sum = 0;
    while (a < a_end && b < b_end) {
        const int32_t one = of.partners[a];
        if (is_skewed) {
            b = int32_t(std::lower_bound(of.partners + b, of.partners + b_end - 1, one) -
                        of.partners);
        }
        const int32_t other = of.partners[b];
        sum += float(one == other) * of.partner_chances[a] * of.partner_chances[b];
        a += one <= other, b += other <= one;
    }
    return sum;
}

class Describer {
  public:
    Describer(const PairInputs& inputs, const ChosenPairs& pairs, float* found)
        : of_(inputs), pairs_(pairs), next_(found) {}

    void operator()(size_t at) {
        if (at + kAhead < pairs_.size) fetch(pairs_.second[pairs_.places[at + kAhead]]);
        pair_ = pairs_.places[at];
        first_ = pairs_.first[pair_], second_ = pairs_.second[pair_];
        on_its_own();
        if (of_.context) in_context(*of_.context);
    }

  private:
    void fetch(size_t row) const {
        prefetch(of_.of_rows + 2 * row);
        if (const auto& context = of_.context) {
            prefetch(context->degrees + row), prefetch(context->odds + row);
            prefetch(context->partner_starts + row);
            prefetch(context->by_odds.top + ScoreRanks::kDepth * row);
            prefetch(context->by_likeness.top + ScoreRanks::kDepth * row);
        }
    }

    void on_its_own() {
        next_ = std::copy_n(of_.of_table, of_.n_of_table, next_);
        const Overlap overlap = pairs_.overlaps[pair_];
        for (const uint8_t byte : {overlap.least_share, overlap.most_share, overlap.shared_mass}) {
            put(float(byte) / 255);
        }
        float held = 0, equal = 0, alike = 0;
        for (size_t source = 0; source < pairs_.n_sources; ++source) {
            const size_t cell = pair_ * pairs_.n_sources + source;
            held += of_.weights[source] * float(pairs_.levels[cell] != kMissing);
            equal += of_.weights[source] * float(pairs_.levels[cell] == kEqual);
            alike += of_.weights[source] * pairs_.terms[cell].likeness;
        }
        put(held), put(equal / (held + 1e-6f)), put(alike / (255 * held + 1e-6f));
        put(pairs_.likeness[pair_]);
        ends([&](size_t row) { return of_.of_rows[2 * row]; });
        ends([&](size_t row) { return of_.of_rows[2 * row + 1]; });
    }

    void in_context(const Context& context) {
        const float log_odds = context.log_odds[pair_];
        const double odds = std::exp(double(log_odds));
        const float chance = float(odds / (1 + odds));
        const float shared = shared_partners(context, first_, second_);
        const auto others = [&](size_t row) {
            return std::max(context.degrees[row] - chance, 0.f);
        };
        next_ = std::copy_n(context.summary, context.n_summary, next_);
        put(log_odds / 6), put(log_of_more(shared));
        ends([&](size_t row) { return shared / (others(row) + 0.3f); });
        ends([&](size_t row) { return log_of_more(others(row)); });
        ends([&](size_t row) {
            return (log_odds - log_of_more(float(std::max(context.odds[row] - odds, 0.0)))) / 6;
        });
        const bool is_own = first_ == second_;
        standing(context.by_odds, is_own ? -2 : log_odds / 6);
        standing(context.by_likeness, is_own ? 0 : pairs_.likeness[pair_]);
    }

    // A pair's leads over its rows' other pairs, and how many rows do as well. A row's second best
    // is a decoy: it shows how well a row does that has no match.
    void standing(const ScoreRanks& among, float score) {
        const auto top = [&](size_t row) { return among.top + ScoreRanks::kDepth * row; };
        for (const size_t rank : {0, 1}) {
            ends([&](size_t row) { return score - top(row)[rank + (score >= top(row)[rank])]; });
        }
        ends([&](size_t row) { return top(row)[3]; });
        const size_t n = among.n_ranked;
        size_t below[2] = {};
        for (size_t size = n; size > 1; size -= size / 2) {
            for (const size_t rank : {0, 1}) {
                below[rank] +=
                    size / 2 * (among.ranked[rank * n + below[rank] + size / 2 - 1] < score);
            }
        }
        for (const size_t rank : {0, 1}) {
            below[rank] += n && among.ranked[rank * n + below[rank]] < score;
            put(std::log(float(n + 1 - below[rank]) / float(n + 1)) / 4);
        }
    }

    // From a number for each of the pair's rows. Only in a link does their order matter.
    template <class OfRow>
    void ends(const OfRow& of_row) {
        const float one = of_row(first_), other = of_row(second_);
        put(std::min(one, other)), put(std::max(one, other)), put(of_.is_link ? one - other : 0);
    }

    void put(float number) { *next_++ = number; }

    const PairInputs& of_;
    const ChosenPairs& pairs_;
    float* next_;
    size_t pair_ = 0, first_ = 0, second_ = 0;
};

}  // namespace

void describe_pairs(const PairInputs& inputs, const ChosenPairs& pairs, float* found, Job& job) {
    const double cost = 4.0 * double(pairs.size * inputs.width());
    job.run(divide_up(pairs.size, kPairsATask), job.threads_for(cost), [&](size_t task) {
        const size_t first = task * kPairsATask, last = std::min(pairs.size, first + kPairsATask);
        Describer describe(inputs, pairs, found + first * inputs.width());
        for (size_t at = first; at < last; ++at) describe(at);
    });
}

}  // namespace hashweave
