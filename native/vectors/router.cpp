#include "vectors/router.h"

#include <cmath>
#include <stdexcept>
#include <utility>

#include "hamming/bits.h"

namespace hashweave {
namespace {

// A partition's *promise* stands for the merit of its best row. By distance, its rows lie on
// average |r|^2 / 2 below its centre, and the best of them make up about half of that.
constexpr double kShortfall = 0.25;
// By inner product the best row lies above the centre, by this many of the greatest scale.
constexpr float kReach = 2.5f;
// Under a mask, a query's home is where it has passed this many rows that it may return.
constexpr size_t kRowsToHome = 10;
// A row's merit seldom exceeds its partition's mean by this many deviations of a random direction.
constexpr double kLuck = 5;

// One query's promise of any partition.
struct Promise {
    Promise(const Atlas& atlas, const float* bases, float square)
        : bases(bases), bonuses(atlas.bonuses.data()) {
        const bool by_product = atlas.metric == Metric::kInnerProduct;
        factor = by_product ? std::max(std::sqrt(square), 1e-9f) : 1;
        shift = by_product ? 0 : -square / 2;
    }

    float operator()(size_t at) const { return bases[at] + shift + factor * bonuses[at]; }

    const float *bases, *bonuses;
    float factor, shift;
};

}  // namespace

Atlas::Atlas(const Quantiser& quantiser, std::vector<const Segment*> parts)
    : metric(quantiser.metric()),
      segments(std::move(parts)),
      bonuses(quantiser.centres().count()),
      luck(1 - std::exp(-kLuck * kLuck / quantiser.width())) {
    std::vector<Segment::Range> totals(bonuses.size());
    partitions.resize(bonuses.size());
    for (const Segment* segment : segments) {
        if (segment->first_row() != n_rows || segment->n_bits() != quantiser.n_bits() ||
            segment->n_partitions() != totals.size()) {
            throw std::invalid_argument("the segments do not fit together");
        }
        n_rows = segment->end_row();
        n_removed += segment->removed().size();
        for (size_t at = 0; at < segment->n_columns(); ++at) {
            columns.push_back({segment->planes(at), &segment->tail(at), segment->n_rows_in(at)});
        }
        for (size_t at = 0; at < totals.size(); ++at) {
            const Segment::Range& range = segment->range(at);
            if (!partitions[at].scale) partitions[at].scale = segment->mean_scale(range);
            totals[at].n_rows += range.n_rows;
            totals[at].squares += range.squares;
            totals[at].greatest = std::max(totals[at].greatest, range.greatest);
        }
    }
    // After a random rotation, |r|^2 is close to 2 / pi of the bits times the squared scale.
    const double to_square = 0.6366 * quantiser.n_bits();
    for (size_t at = 0; at < totals.size(); ++at) {
        const Segment::Range& total = totals[at];
        const float square = to_square * total.squares / std::max<size_t>(1, total.n_rows);
        partitions[at].length = std::sqrt(-2 * quantiser.centres().halves()[at]);
        partitions[at].square = square;
        bonuses[at] = !total.n_rows                     ? -1e35f
                      : metric == Metric::kInnerProduct ? kReach * total.greatest
                                                        : -kShortfall * square;
    }
}

size_t Atlas::count_up_to(size_t limit, Flags flags) const {
    size_t count = flags.over(n_rows).count_up_to(limit + n_removed);
    if (!flags.data || count == limit + n_removed) return count - n_removed;
    for (const Segment* segment : segments) {
        for (const uint32_t row : segment->removed()) count -= count && flags.data[row];
    }
    return std::min(count, limit);
}

Router::Router(const Atlas& atlas, const uint8_t* flags)
    : atlas_(atlas),
      flags_(flags),
      kept_(flags ? atlas.columns.size() : 0),
      last_route_(atlas.columns.size()),
      promises_(atlas.bonuses.size()),
      order_(atlas.bonuses.size() + 1) {}

uint32_t Router::nearest(const float* bases) const {
    return std::max_element(bases, bases + promises_.size()) - bases;
}

// For inner products no centre is taken from the query.
float Router::offset(const float* bases, float square, uint32_t partition) const {
    const bool by_product = atlas_.metric == Metric::kInnerProduct;
    return std::sqrt(by_product ? square : std::max(square - 2 * bases[partition], 0.0f));
}

uint32_t Router::find_home() {
    const size_t count = promises_.size();
    if (!flags_) return std::max_element(promises_.begin(), promises_.end()) - promises_.begin();
    Rank* const order = order_.data();
    for (size_t at = 0; at < count; ++at) order[at] = make_rank(promises_[at], at);
    size_t n_passed = 0;
    for (size_t n_rows = 0; n_rows < kRowsToHome && n_passed < count;) {
        const size_t more = std::min(count - n_passed, n_passed / 2 + 1);
        select_best(order + n_passed, count - n_passed, more);
        for (size_t at = 0; at < more; ++at) n_rows += n_kept_in(uint32_t(order[n_passed++]));
    }
    return uint32_t(order[n_passed - 1]);
}

// For inner products only directions count, so it goes by the least angle to a centre.
double Router::strangeness(uint32_t home, const float* bases, float square) const {
    double away = square - 2 * bases[home], usual = atlas_.partitions[home].square;
    if (atlas_.metric == Metric::kInnerProduct) {
        const auto cosine = [&](size_t at) {
            return bases[at] / (atlas_.partitions[at].length + 1e-30f);
        };
        float best = cosine(home);
        for (size_t at = 0; at < promises_.size() && !flags_; ++at) {
            if (cosine(at) > best && atlas_.partitions[at].square) best = cosine(home = at);
        }
        const auto [length, spread, scale] = atlas_.partitions[home];
        away = 1 - best * std::abs(best);
        usual = spread / (spread + double{length} * length + 1e-60);
    }
    return std::clamp(away / (usual + 1e-60), 1.0, 16.0);
}

// By bisection, since counting is far quicker than sorting.
float Router::least_promise(float best, double probes) const {
    if (std::isinf(probes)) return -INFINITY;
    double low = 1, high = std::sqrt(std::sqrt(probes));
    const auto promise_at = [&](double ratio) {
        return float(best - (ratio - 1) * std::abs(best));
    };
    for (int step = 0; step < 8; ++step) {
        const double ratio = std::sqrt(low * high);
        const float least = promise_at(ratio);
        uint32_t count = 0;
        for (const float promise : promises_) count += promise >= least;
        (count * ratio * ratio * ratio * ratio <= probes ? low : high) = ratio;
    }
    return promise_at(low);
}

Route Router::route(uint32_t query, const float* bases, float square, Breadth breadth,
                    Waves& waves) {
    const size_t n_partitions = promises_.size();
    const Promise promise(atlas_, bases, square);
    for (size_t at = 0; at < n_partitions; ++at) promises_[at] = promise(at);
    const uint32_t home = find_home();
    const double strange = strangeness(home, bases, square);
    const float error = offset(bases, square, home) * atlas_.partitions[home].scale;
    const float least = std::min(least_promise(promises_[home], breadth.probes * strange * strange),
                                 promises_[home] - breadth.slack * error);
    ++n_routes_;
    Rank* const order = order_.data();
    size_t n_listed = 0;
    const auto list = [&](bool chosen) {
        const size_t first = n_listed;
        for (uint32_t at = 0; at < n_partitions; ++at) {
            order[n_listed] = at;
            n_listed += (promises_[at] < least) != chosen;
        }
        for (size_t at = first; at < n_listed; ++at) {
            order[at] = make_rank(promises_[order[at]], order[at]);
        }
    };

    size_t n_taken = 0;
    Reading reading;
    const auto take = [&](size_t end, std::vector<Visit>& visits) {
        if (n_taken < end && end < n_listed) {
            select_best(order + n_taken, n_listed - n_taken, end - n_taken);
        }
        for (; n_taken < end; ++n_taken) add_visits(query, order[n_taken], visits, reading);
    };

    list(true);
    take(1, waves[0]);
    take(divide_up(n_listed, 8), waves[0]);
    take(n_listed, waves[1]);
    const size_t wanted = std::max(reading.n_rows, breadth.least_rows);
    if (reading.n_eligible < wanted) list(false);
    while (reading.n_eligible < wanted && n_taken < n_listed) {
        take(std::min(n_listed, n_taken + n_taken / 2 + 1), waves[1]);
    }
    return {bases, square, home, float(strange), least};
}

Route Router::confine(uint32_t query, float* bases, float square, float slack, Waves& waves) {
    const uint32_t home = nearest(bases);
    const float reach = std::isinf(slack) ? slack : slack * offset(bases, square, home);
    const float least = bases[home] - reach;
    Reading reading;
    ++n_routes_;
    add_visits(query, home, waves[0], reading);
    for (uint32_t at = 0; at < promises_.size(); ++at) {
        if (bases[at] < least) {
            bases[at] = -INFINITY;
        } else {
            add_visits(query, at, waves[1], reading);
        }
    }
    return {bases, square, home, 1, least};
}

// A row's merit is its partition's mean, plus the product of its residual and the query's offset.
bool Router::may_reach(const Route& route, uint32_t partition, float merit) const {
    const float base = route.bases[partition], square = atlas_.partitions[partition].square;
    const bool by_product = atlas_.metric == Metric::kInnerProduct;
    const double away = route.square - (by_product ? 0 : 2 * base);
    const double lack = merit - base + (by_product ? 0 : square / 2);
    return lack * std::abs(lack) < atlas_.luck * away * square;
}

std::vector<uint32_t> Router::rivals(const Route& route, float merit) {
    const Promise promise(atlas_, route.bases, route.square);
    size_t count = 0;
    for (uint32_t at = 0; at < promises_.size(); ++at) {
        if (may_reach(route, at, merit) && promise(at) < route.least) {
            order_[count++] = make_rank(promise(at), at);
        }
    }
    std::sort(order_.begin(), order_.begin() + count);
    return {order_.begin(), order_.begin() + count};
}

void Router::add_visits(uint32_t query, uint32_t partition, std::vector<Visit>& visits,
                        Reading& reading) {
    uint32_t first = 0;
    for (const Segment* segment : atlas_.segments) {
        const Segment::Range& range = segment->range(partition);
        for (uint32_t at = first + range.begin; at < first + range.end; ++at) {
            if (std::exchange(last_route_[at], n_routes_) == n_routes_) continue;
            const size_t some = n_kept(at);
            if (some) visits.push_back({at, query});
            reading.n_rows += atlas_.columns[at].n_rows;
            reading.n_eligible += some;
        }
        first += segment->n_columns();
    }
}

size_t Router::n_kept_in(uint32_t partition) {
    size_t first = 0, count = 0;
    for (const Segment* segment : atlas_.segments) {
        const Segment::Range& range = segment->range(partition);
        for (size_t at = first + range.begin; at < first + range.end; ++at) {
            if (!n_kept(at)) continue;
            uint64_t groups = 0;
            for (size_t group = 0; group < kGroups; ++group) {
                const bool is_own =
                    atlas_.columns[at].tail->corrections.partitions[group] == partition;
                groups |= uint64_t{is_own} << group;
            }
            for (const uint64_t word : kept_[at].plane)
                count += popcount(word & (groups | groups << kGroups));
        }
        first += segment->n_columns();
    }
    return count;
}

size_t Router::n_kept(size_t column) {
    if (!flags_) return atlas_.columns[column].n_rows;
    Kept& kept = kept_[column];
    if (kept.n_rows != SIZE_MAX) return kept.n_rows;
    const ColumnTail& tail = *atlas_.columns[column].tail;
    uint8_t flags[kColumnRows];
    for (size_t bit = 0; bit < kColumnRows; ++bit) flags[bit] = flags_[tail.rows[bit]];
    kept.n_rows = 0;
    for (size_t word = 0; word < kColumnWords; ++word) {
        kept.plane[word] = pack_flags(flags + 64 * word, 64) & tail.held[word];
        kept.n_rows += popcount(kept.plane[word]);
    }
    return kept.n_rows;
}

}  // namespace hashweave
