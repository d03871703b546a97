// Choosing the columns that a query reads.
#pragma once

#include <array>

#include "hamming/mask.h"
#include "hamming/shortlist.h"
#include "vectors/quantiser.h"
#include "vectors/segment.h"

namespace hashweave {

// The columns and partitions of several segments, taken together.
struct Atlas {
    // The segments hold the rows from 0 on, in turn. Throws std::invalid_argument if they do not.
    Atlas(const Quantiser& quantiser, std::vector<const Segment*> parts);

    // The rows that are not removed and that the flags keep, or `limit` if that is less.
    size_t count_up_to(size_t limit, Flags flags) const;

    struct Column {
        const uint8_t* planes;
        const ColumnTail* tail;
        uint32_t n_rows;
    };

    struct Partition {
        float length;  // of its centre
        float square;  // the mean of its rows' squared residuals
        float scale;   // of the rows in its columns, on average; a lone row's own says nothing
    };

    Metric metric;
    size_t n_rows = 0, n_removed = 0;
    std::vector<const Segment*> segments;
    std::vector<Column> columns;
    std::vector<Partition> partitions;
    std::vector<float> bonuses;  // what the spread of each partition adds to its promise
    float luck;  // the squared cosine of a query and a residual that chance seldom exceeds
};

struct Visit {
    uint32_t column, query;
};

// The most promising partitions are read first, so that few rows of the others reach the floor of a
// shortlist. So visits come in waves: to the best few partitions, and to the rest.
using Waves = std::array<std::vector<Visit>, 2>;

// How widely a query reads.
struct Breadth {
    double probes;
    float slack;
    size_t least_rows;
};

// A query, and the partitions that it was sent to.
struct Route {
    const float* bases;
    float square;  // of its point
    // The best partition that has rows to give it, and how many times further it lies from that
    // centre than those do, in squares. That is about 1 for a query that is like the rows.
    uint32_t home;
    float strangeness;
    float least;  // the promise from which partitions are read
};

// Routes the queries of one thread.
class Router {
  public:
    // `flags` has one for each row, or is null.
    Router(const Atlas& atlas, const uint8_t* flags);

    // Add the visits of a query whose point has these `bases` and this squared length.
    //
    // The i-th best partition is read if i (1 + gap)^4 <= `probes` s^2, where gap is how far its
    // promise falls short of the home's, as a share of that, and s is the strangeness. So
    // a query deep inside a cluster reads little, and one between clusters reads much. So is any
    // partition that falls short by at most `slack` errors of an estimate, which many do for a
    // query that no centre stands out for. More follow until the mask has kept as many rows as
    // those hold, and `least_rows`.
    Route route(uint32_t query, const float* bases, float square, Breadth breadth, Waves& waves);

    // Add the visits to just the partitions whose bases fall short of the best by at most `slack`
    // times the query's offset from that centre, whatever rows they have. The other bases become
    // minus infinity, so that no row of theirs is found.
    Route confine(uint32_t query, float* bases, float square, float slack, Waves& waves);

    // The partition with the best base.
    uint32_t nearest(const float* bases) const;

    // Whether a row of a partition may reach this merit by chance.
    bool may_reach(const Route& route, uint32_t partition, float merit) const;

    // Those of such partitions that a query was not sent to, most promising first.
    std::vector<uint32_t> rivals(const Route& route, float merit);

    // Add the visits to a partition's columns that this query has not had since it was routed.
    struct Reading {
        size_t n_rows = 0, n_eligible = 0;
    };
    void add_visits(uint32_t query, uint32_t partition, std::vector<Visit>& visits,
                    Reading& reading);

    // The rows that may be returned from a column that was routed to.
    const uint64_t* kept(size_t column) const {
        return flags_ ? kept_[column].plane : atlas_.columns[column].tail->held;
    }

  private:
    struct Kept {
        uint64_t plane[kColumnWords];
        size_t n_rows = SIZE_MAX;  // until a query first asks
    };

    float offset(const float* bases, float square, uint32_t partition) const;
    uint32_t find_home();
    double strangeness(uint32_t home, const float* bases, float square) const;
    float least_promise(float best, double probes) const;
    size_t n_kept_in(uint32_t partition);
    size_t n_kept(size_t column);

    const Atlas& atlas_;
    const uint8_t* flags_;
    std::vector<Kept> kept_;
    uint32_t n_routes_ = 0;
    std::vector<uint32_t> last_route_;  // for each column
    std::vector<float> promises_;       // for each partition
    std::vector<Rank> order_;
};

}  // namespace hashweave
