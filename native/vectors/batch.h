// Float queries that scan the columns together.
#pragma once

#include "hamming/mask.h"
#include "hamming/weights.h"
#include "vectors/router.h"

namespace hashweave {

struct Effort {
    size_t n_candidates;  // the most rows to take from the scan
    double probes;        // see Router::route
    // How far a candidate's estimate may lag behind the k-th best, in units that follow its error.
    // A query with a clear answer thus takes few rows, and one with many close rivals takes more.
    float margin;
    float slack = 0;       // see Router::route, or Router::confine
    bool deepens = false;  // whether the rerank may go beyond all that, as rerank.h tells

    Breadth breadth() const { return {probes, slack, n_candidates}; }
};

struct Question {
    const float* queries;
    size_t n_queries, k;
    Effort effort;
    Flags flags;
};

enum class Purpose {
    kCandidates,
    kEstimates,  // for which queries are rounded more finely
    kConfined,   // estimates, of the partitions that Router::confine chooses and no others
};

// An estimate errs by about 0.6 of the row's scale times the query's offset. Candidates are ranked
// with that much added, so that a row of which little is known gets the benefit of the doubt.
constexpr float kDoubt = 0.6f;

// A query on its way through the scan.
struct VectorQuery {
    const float* vector;
    Route route;
    float error;  // its offset from its home, times the scale of the rows there
    float unit;   // of margins
    Weights weights;
};

// Each column is read once for all the queries that want it.
class VectorBatch {
  public:
    VectorBatch(const Quantiser& quantiser, const Atlas& atlas, const Question& question,
                Purpose purpose);

    // Fill the lists.
    void scan(Job& job, double nanoseconds_a_visit);

    // The rows whose estimates reach `floor`, in further visits of one query. Its list is spent.
    std::vector<Rank> reaching(const Visit* visits, size_t count, float floor, Job& job);

    const Quantiser& quantiser;
    const Question question;
    Router router;
    std::vector<VectorQuery> queries;
    std::vector<Shortlist> lists;
    size_t n_visits = 0;

  private:
    void add(const float* vector, const float* point, float* bases, Purpose purpose, float* whole);
    void sort_by_column(std::vector<Visit>& visits) const;
    void visit_in_threads(const std::vector<Visit>& visits, size_t n_threads, Job& job);
    void visit(const Visit* visits, size_t count, Shortlist* targets, Job& job) const;

    const Atlas& atlas_;
    const Buffer<float> bases_;
    Waves waves_;
};

}  // namespace hashweave
