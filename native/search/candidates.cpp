#include "search/candidates.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <tuple>

#include "features/signs.h"
#include "hamming/bits.h"

namespace hashweave {
namespace {

constexpr double kNanosecondsAQuery = 20e3;

bool precedes(const Candidate& a, const Candidate& b) {
    return std::tie(a.query, a.generator, a.cost, a.row) <
           std::tie(b.query, b.generator, b.cost, b.row);
}

void append_within_reach(const Candidates& found, const Limits* limits, Candidates& kept) {
    each_list(found, [&](auto first, auto last) {
        const ptrdiff_t reach = limits[first->query].of(first->generator).reach;
        kept.insert(kept.end(), first, first + std::min(last - first, reach));
    });
}

void score_words(const Postings& postings, const std::vector<Term>& terms, Candidates& found) {
    const auto by_row = [](Scored a, Scored b) { return a.row < b.row; };
    std::vector<Scored> rows;
    for (const Candidate& one : found) rows.push_back({uint32_t(one.row), 0});
    std::sort(rows.begin(), rows.end(), by_row);
    rows.erase(std::unique(rows.begin(), rows.end(), std::not_fn(by_row)), rows.end());
    postings.score(terms, rows);
    for (Candidate& one : found) {
        const Scored wanted{uint32_t(one.row), 0};
        one.bm25 = std::lower_bound(rows.begin(), rows.end(), wanted, by_row)->score;
    }
}

int32_t distance(const uint8_t* first, const uint8_t* second, size_t width) {
    int32_t count = 0;
    size_t at = 0;
    for (; at + 8 <= width; at += 8)
        count += popcount(load_word(first + at) ^ load_word(second + at));
    for (; at < width; ++at) count += popcount(first[at] ^ second[at]);
    return count;
}

void complete(const Plan& plan, const IndexedRows& segment, size_t query,
              const std::vector<Term>& terms, Candidates& found) {
    const size_t width = divide_up(segment.n_bits, 8);
    if (!std::is_sorted(found.begin(), found.end(), precedes))
        std::sort(found.begin(), found.end(), precedes);
    if (segment.postings) {
        if (plan.scores_words) score_words(*segment.postings, terms, found);
        const size_t reach = plan.limits[query].of(kWords).reach;
        Candidates words;
        for (const auto [row, score] : segment.postings->best(terms, reach, segment.mask)) {
            words.push_back({row, int32_t(query), kWords, -int32_t(score), int32_t(score), 0, 0});
        }
        found.insert(found.begin(), words.begin(), words.end());
    }
    for (const Candidate& one : found) prefetch(segment.codes + one.row * width);
    std::optional<Agreements> agreements;
    for (Candidate& one : found) {
        const uint8_t* const code = segment.codes + one.row * width;
        one.distance = distance(code, plan.codes + query * width, width);
        if (one.generator == kCodes && plan.projections) {
            if (!agreements)
                agreements.emplace(plan.projections + query * segment.n_bits, segment.n_bits);
            one.agreement = agreements->with(code);
        }
        one.row += segment.first_row;
    }
}

}  // namespace

Candidates propose(const Plan& plan, const IndexedRows& segment, std::vector<Candidates> scanned,
                   Job& job) {
    std::vector<std::vector<Term>> terms(plan.n_queries);
    Reader reader(plan.terms);
    for (size_t query = 0; query < plan.n_queries && segment.postings; ++query) {
        terms[query] = read_terms(reader);
    }
    job.run(plan.n_queries, job.threads_for(kNanosecondsAQuery * double(plan.n_queries)),
            [&](size_t query) { complete(plan, segment, query, terms[query], scanned[query]); });
    Candidates found;
    for (Candidates& own : scanned) append_within_reach(own, plan.limits, found), own = {};
    return found;
}

Candidates merge(const Candidates& first, const Candidates& second, const Limits* limits) {
    Candidates both(first.size() + second.size()), kept;
    std::merge(first.begin(), first.end(), second.begin(), second.end(), both.begin(), precedes);
    append_within_reach(both, limits, kept);
    return kept;
}

Candidates shortlist(const Candidates& found, const Limits* limits, size_t k) {
    Candidates kept;
    std::vector<std::pair<int32_t, int32_t>> order;  // a cost, and a place in the list
    each_list(found, [&](auto first, auto last) {
        const Limit limit = limits[first->query].of(first->generator);
        const size_t size = std::min<size_t>(last - first, limit.keep);
        if (!size) return;
        order.clear();
        for (auto one = first; one != last; ++one) {
            order.emplace_back(one->generator == kCodes ? -one->agreement : one->cost, one - first);
        }
        const auto kth = order.begin() + std::min(k, size) - 1;
        std::nth_element(order.begin(), order.begin() + size - 1, order.end());
        std::nth_element(order.begin(), kth, order.begin() + size);
        const double bar =
            kth->first + double(limit.margin) * (first->generator == kWords ? -kth->first : 1);
        for (size_t at = 0; at < size; ++at) {
            if (!(order[at].first > bar) || order[at].first <= limit.bar)
                kept.push_back(first[order[at].second]);
        }
    });
    const auto by_row = [](const Candidate& a, const Candidate& b) {
        return std::tie(a.query, a.row) < std::tie(b.query, b.row);
    };
    std::stable_sort(kept.begin(), kept.end(), by_row);
    kept.erase(std::unique(kept.begin(), kept.end(), std::not_fn(by_row)), kept.end());
    return kept;
}

}  // namespace hashweave
