// From float vectors to a bit a dimension, by RaBitQ's estimator (Gao and Long, 2024).
//
// A vector becomes a *point*: less the origin, and rotated. Its residual r from the nearest centre
// c is kept as its signs b and a scale f = |r|^2 / sum |r_i|, with which f (t . b) estimates t . r
// for any t without bias. A query's point t then gives each row a *merit*, higher for nearer:
//
//   distance       t . c - |c|^2 / 2    +  f (t . b)  -  f (c . b) - |r|^2 / 2
//   inner product  t . c + m . c        +  f (t . b)  +  m . r
//                  the partition's base                  the row's shift
//
// Cosine is distance between unit vectors. For inner products only queries are moved, after being
// made unit vectors, and m is the rotated origin.
#pragma once

#include "vectors/centres.h"

namespace hashweave {

enum class Metric { kCosine, kInnerProduct, kEuclidean };

// A vector whose length is not finite, or too great or too small for sums of squares in floats.
struct BadVector {};

// One encoded vector. Its signs follow, in the order of numpy.packbits.
struct Code {
    uint32_t partition;
    float scale, shift;
};

class Quantiser {
  public:
    // A rotation is rounds of a shuffle with changes of sign, and Hadamard transforms of both ends.
    // `shuffles` has `n_bits` places for each round, each complemented if it changes the sign.
    Quantiser(Metric metric, std::vector<float> origin, std::vector<std::int32_t> shuffles,
              size_t n_bits, const float* centres, size_t n_centres, const Kernel& kernel);

    Metric metric() const { return metric_; }
    size_t width() const { return origin_.size(); }
    size_t n_bits() const { return n_bits_; }
    size_t code_bytes() const { return sizeof(Code) + divide_up(n_bits_, 8); }
    const Centres& centres() const { return centres_; }
    const Kernel& kernel() const { return kernel_; }

    // These throw BadVector.
    void place_rows(const float* vectors, size_t count, float* points) const;
    void place_queries(const float* vectors, size_t count, float* points) const;
    void encode(const float* vectors, size_t count, uint8_t* codes, Job& job) const;

    // The base of each partition, in a `centres().line()` for each of the queries' points.
    void score_centres(const float* points, size_t count, float* bases) const {
        centres_.score(points, count, offsets_.data(), bases);
    }

  private:
    void place(const float* vectors, size_t count, bool as_unit, bool moved, float* points) const;
    void rotate(float* point, float* scratch) const;
    void encode_point(float* point, uint32_t partition, uint8_t* code) const;

    Metric metric_;
    size_t n_bits_;
    const Kernel& kernel_;
    std::vector<float> origin_, rotated_origin_, offsets_;
    std::vector<uint32_t> places_;
    std::vector<float> signs_;
    Centres centres_;
};

// Between one query's merits and its scores, which are cosines, inner products or distances.
class Scoring {
  public:
    // `square` is the squared length of the query's point.
    Scoring(const Quantiser& quantiser, const float* query, float square);

    float score(float merit) const;
    float merit(float score) const;

  private:
    Metric metric_;
    float square_, length_ = 0;
};

}  // namespace hashweave
