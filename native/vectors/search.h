// Answering float queries: choose partitions, scan their columns, and rescore the best rows.
#pragma once

#include "hamming/mask.h"
#include "vectors/originals.h"
#include "vectors/router.h"

namespace hashweave {

struct Effort {
    size_t n_candidates;  // the most rows to take from the scan
    double probes;        // see Router::route
    // How far a candidate's estimate may lag behind the k-th best, in units that follow its error.
    // A query with a clear answer thus takes few rows, and one with many close rivals takes more.
    float margin;
};

struct Question {
    const float* queries;
    size_t n_queries, k;
    Effort effort;
    Flags flags;
};

// It never changes, so any number of searches may run at once. Its parts must outlive it.
// An answer depends on its own query alone. All three kinds throw BadVector and WrongMask.
class Searcher {
  public:
    Searcher(const Quantiser& quantiser, std::vector<const Segment*> segments)
        : quantiser_(quantiser), atlas_(quantiser, std::move(segments)) {}

    const Quantiser& quantiser() const { return quantiser_; }

    // The best `k` candidates, with their true scores. Throws DamagedVector.
    Ranked rerank(const Question& question, const Originals& originals, Job& job) const;

    // The best `k` rows by their estimates, for which queries are rounded more finely.
    Ranked estimate(const Question& question, Job& job) const;

    // All the candidates, and as their scores how far each lags. A short line ends in rows of -1.
    Ranked propose(const Question& question, Job& job) const;

    // The columns that all queries so far have read, by which efforts are priced.
    size_t n_visits() const { return n_visits_; }

  private:
    template <class Finish>
    Ranked answer(Question question, size_t n_wanted, bool is_fine, Job& job,
                  const Finish& finish) const;

    const Quantiser& quantiser_;
    const Atlas atlas_;
    mutable std::atomic<size_t> n_visits_{0};
};

}  // namespace hashweave
