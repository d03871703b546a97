// Answering float queries: choose partitions, scan their columns, and rescore the best rows.
#pragma once

#include "vectors/batch.h"
#include "vectors/originals.h"

namespace hashweave {

// It never changes, so any number of searches may run at once. Its parts must outlive it.
// An answer depends on its own query alone. All kinds throw BadVector and WrongMask.
class Searcher {
  public:
    Searcher(const Quantiser& quantiser, std::vector<const Segment*> segments)
        : quantiser_(quantiser), atlas_(quantiser, std::move(segments)) {}

    const Quantiser& quantiser() const { return quantiser_; }

    // The best `k` candidates, with their true scores. Throws DamagedVector.
    Ranked rerank(const Question& question, const Originals& originals, Job& job) const;

    // The best `k` rows by their estimates.
    Ranked estimate(const Question& question, Job& job) const;

    // Likewise, of just the partitions that the effort's slack confines a query to. A short line
    // ends in rows of -1.
    Ranked estimate_confined(const Question& question, Job& job) const;

    // All the candidates, and as their scores how far each lags. A short line ends in rows of -1.
    Ranked propose(Question question, Job& job) const;

    // The columns that all queries so far have read, by which efforts are priced.
    size_t n_visits() const { return n_visits_; }

  private:
    template <class Finish>
    Ranked answer(Question question, size_t n_wanted, Purpose purpose, Job& job,
                  const Finish& finish) const;
    Ranked estimate_for(Purpose purpose, Question question, Job& job) const;

    const Quantiser& quantiser_;
    const Atlas atlas_;
    mutable std::atomic<size_t> n_visits_{0};
};

}  // namespace hashweave
