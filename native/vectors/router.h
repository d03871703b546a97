// Choosing the columns that a query reads.
#pragma once

#include <array>

#include "hamming/shortlist.h"
#include "vectors/quantiser.h"
#include "vectors/segment.h"

namespace hashweave {

// The columns and partitions of several segments, taken together.
struct Atlas {
    // The segments hold the rows from 0 on, in turn. Throws std::invalid_argument if they do not.
    Atlas(const Quantiser& quantiser, std::vector<const Segment*> parts);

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
    size_t n_rows = 0;
    std::vector<const Segment*> segments;
    std::vector<Column> columns;
    std::vector<Partition> partitions;
    std::vector<float> bonuses;  // what the spread of each partition adds to its promise
};

struct Visit {
    uint32_t column, query;
};

// The most promising partitions are read first, so that few rows of the others reach the floor of a
// shortlist. So visits come in waves: to the best few partitions, and to the rest.
using Waves = std::array<std::vector<Visit>, 2>;

// Routes the queries of one thread.
class Router {
  public:
    // `flags` has one for each row, or is null.
    Router(const Atlas& atlas, const uint8_t* flags);

    // The best partition that has rows to give a query, and how many times further the query lies
    // from its centre than those do, in squares. It is about 1 for a query that is like the rows.
    struct Home {
        uint32_t partition;
        float strangeness;
    };

    // Add the visits of a query whose point has these `bases` and this squared length.
    //
    // The i-th best partition is read if i (1 + gap)^4 <= `probes` s^2, where gap is how far its
    // promise falls short of the home's, as a share of that, and s is the strangeness. So
    // a query deep inside a cluster reads little, and one between clusters reads much. More follow
    // until the mask has kept as many rows as those hold, and `least_rows`.
    Home route(uint32_t query, const float* bases, float square, double probes, size_t least_rows,
               Waves& waves);

    // The rows that may be returned from a column that was routed to.
    const uint64_t* kept(size_t column) const {
        return flags_ ? kept_[column].plane : atlas_.columns[column].tail->held;
    }

  private:
    struct Kept {
        uint64_t plane[kColumnWords];
        size_t n_rows = SIZE_MAX;  // until a query first asks
    };

    uint32_t find_home();
    double strangeness(uint32_t home, const float* bases, float square) const;
    float least_promise(float best, double probes) const;
    size_t n_kept_in(uint32_t partition);
    size_t n_kept(size_t column);

    const Atlas& atlas_;
    const uint8_t* flags_;
    std::vector<Kept> kept_;
    std::vector<uint32_t> last_visitor_;  // for each column
    std::vector<float> promises_;         // for each partition
    std::vector<Rank> order_;
};

}  // namespace hashweave
