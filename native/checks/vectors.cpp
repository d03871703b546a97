// Holds the search of float vectors to exact search, and every kernel to the same bits.

#include <cmath>
#include <numeric>

#include "checks/check.h"
#include "vectors/search.h"

namespace hashweave {
namespace {

constexpr size_t kRows = 1500, kQueries = 11, kCentres = 37, kK = 5;

// Noisy copies of the first few, which are the centres. The last are the queries.
std::vector<float> make_vectors(size_t width) {
    std::vector<float> values((kRows + kQueries) * width);
    for (size_t at = 0; at < values.size(); ++at) {
        const float noise = int(random_bits() % 2001) / 1000.0f - 1;
        values[at] = at < kCentres * width ? 3 * noise : values[at % (kCentres * width)] + noise;
    }
    return values;
}

Quantiser make_quantiser(Metric metric, const float* vectors, size_t width, const Kernel& kernel) {
    const size_t n_bits = std::max<size_t>(64, width);
    std::vector<std::int32_t> shuffles;
    for (size_t at = 0; at < 2 * n_bits; ++at) {
        const std::int32_t place = at * 7 % n_bits;
        shuffles.push_back(at * at % 11 < 5 ? place : ~place);
    }
    const std::vector<float> origin(width, 0.01f);
    std::vector<float> centres(kCentres * n_bits);
    Quantiser(metric, origin, shuffles, n_bits, centres.data(), 1, kernel)
        .place_rows(vectors, kCentres, centres.data());
    return {metric, origin, shuffles, n_bits, centres.data(), kCentres, kernel};
}

// The layout of vectors/segment.h, a row at a time.
std::vector<uint64_t> lay_out(const Quantiser& quantiser, const std::vector<uint8_t>& codes) {
    const size_t n_words = column_bytes(quantiser.n_bits()) / 8;
    std::vector<uint64_t> words;
    size_t next = 0;
    for (uint32_t partition = 0; partition < kCentres; ++partition) {
        next = divide_up(next, kGroupRows) * kGroupRows;
        for (uint32_t row = 0; row < kRows; ++row) {
            const uint8_t* const bytes = &codes[row * quantiser.code_bytes()];
            Code code;
            std::memcpy(&code, bytes, sizeof code);
            if (code.partition != partition) continue;
            words.resize((next / kColumnRows + 1) * n_words);
            const size_t place = next++ % kColumnRows, group = place / kGroupRows;
            const size_t bit = place % kGroupRows * kGroups + group;
            uint64_t* const planes = &words[words.size() - n_words];
            ColumnTail& tail = reinterpret_cast<ColumnTail*>(planes + n_words)[-1];
            for (size_t at = 0; at < quantiser.n_bits(); ++at) {
                const uint64_t sign = bytes[sizeof code + at / 8] >> (7 - at % 8) & 1;
                planes[at * kColumnWords + bit / 64] |= sign << bit % 64;
            }
            tail.held[bit / 64] |= uint64_t{1} << bit % 64;
            tail.rows[bit] = row;
            tail.corrections.scales[place] = code.scale;
            tail.corrections.shifts[place] = code.shift;
            std::fill_n(tail.corrections.partitions + group, kGroups - group, partition);
        }
    }
    return words;
}

double true_score(Metric metric, const float* a, const float* b, size_t width) {
    const auto dot = [&](const float* x, const float* y) {
        return std::inner_product(x, x + width, y, 0.0);
    };
    if (metric == Metric::kInnerProduct) return dot(a, b);
    if (metric == Metric::kCosine) return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
    return std::sqrt(dot(a, a) + dot(b, b) - 2 * dot(a, b));
}

// Returns scores that every kernel must give alike.
std::vector<float> check_metric(Metric metric, const std::vector<float>& vectors, size_t width,
                                const Kernel& kernel) {
    context = std::string(kernel.name) + ", metric " + std::to_string(int(metric)) + ", width " +
              std::to_string(width);
    Job job(3);
    const Quantiser quantiser = make_quantiser(metric, vectors.data(), width, kernel);
    std::vector<uint8_t> codes(kRows * quantiser.code_bytes()), mask(kRows);
    quantiser.encode(vectors.data(), kRows, codes.data(), job);
    const std::vector<uint64_t> words = lay_out(quantiser, codes);
    const Segment segment(reinterpret_cast<const uint8_t*>(words.data()),
                          8 * words.size() / column_bytes(quantiser.n_bits()), quantiser.n_bits(),
                          kCentres, 0, kRows);
    const Searcher searcher(quantiser, {&segment});

    // The later half of the rows are sealed, as in a file.
    const size_t half = kRows / 2;
    std::vector<float> sealed(half * (width + 1));
    const Originals plain(quantiser, {{vectors.data(), kRows, false}});
    for (size_t at = 0; at < half; ++at) plain.read(half + at, true, &sealed[at * (width + 1)]);
    const Originals originals(quantiser,
                              {{vectors.data(), half, false}, {sealed.data(), half, true}});

    for (size_t row = 0; row < kRows; ++row) mask[row] = row % 3 > 0;
    const float* const queries = &vectors[kRows * width];
    // The mask keeps about 27 rows of a query's cluster, which are far nearer than any others.
    const Question question{queries, kQueries, kK, {60, 4, INFINITY}, {mask.data(), kRows}};
    const Ranked found = searcher.rerank(question, originals, job);
    for (size_t query = 0; query < kQueries; ++query) {
        std::vector<double> scores;
        const auto score = [&](size_t row) {
            return true_score(metric, queries + query * width, &vectors[row * width], width);
        };
        for (size_t row = 0; row < kRows; ++row) {
            if (mask[row]) scores.push_back(score(row));
        }
        std::sort(scores.begin(), scores.end());
        if (metric != Metric::kEuclidean) std::reverse(scores.begin(), scores.end());
        for (size_t rank = 0, at = query * kK; rank < kK; ++rank, ++at) {
            EXPECT(mask[found.rows[at]] && score(found.rows[at]) == scores[rank]);
            EXPECT(std::abs(found.scores[at] / scores[rank] - 1) < 1e-4);
        }
    }

    // With an effort that is far too small, deepening still finds most of those rows.
    const Question hasty{queries, kQueries, kK, {kK, 1, 0, 0, true}, question.flags};
    const Ranked deepened = searcher.rerank(hasty, originals, job);
    size_t n_same = 0;
    for (size_t at = 0; at < kQueries * kK; ++at) {
        const int64_t* const line = &deepened.rows[at - at % kK];
        n_same += std::count(line, line + kK, found.rows[at]);
    }
    EXPECT(n_same >= 0.9 * kQueries * kK);

    // With no slack, a query gets the rows of one partition, and then a filler.
    const Ranked confined = searcher.estimate_confined({queries, 1, kRows, {kRows, 1, 0}, {}}, job);
    const auto partition_of = [&](size_t row) { return codes[row * quantiser.code_bytes()]; };
    size_t n_own = 0;
    for (size_t row = 0; row < kRows; ++row)
        n_own += partition_of(row) == partition_of(confined.rows[0]);
    for (size_t at = 0; at < kRows; ++at) {
        const int64_t row = confined.rows[at];
        EXPECT(at < n_own ? row >= 0 && partition_of(row) == partition_of(confined.rows[0])
                          : row == -1);
    }

    const Ranked estimated = searcher.estimate(question, job);
    std::vector<float> outcome(found.scores.data(), found.scores.data() + kQueries * kK);
    outcome.insert(outcome.end(), estimated.scores.data(), estimated.scores.data() + kQueries * kK);
    outcome.insert(outcome.end(), deepened.scores.data(), deepened.scores.data() + kQueries * kK);
    sealed[width - 1] += 1;
    EXPECT(throws<DamagedVector>([&] { originals.read(half, false, &sealed[width + 1]); }));
    return outcome;
}

}  // namespace

void check_vectors() {
    for (const size_t width : {37, 128, 300}) {
        const std::vector<float> vectors = make_vectors(width);
        for (const Metric metric : {Metric::kCosine, Metric::kInnerProduct, Metric::kEuclidean}) {
            const std::vector<float> first =
                check_metric(metric, vectors, width, usable_kernels().back());
            for (const Kernel& kernel : usable_kernels()) {
                EXPECT(check_metric(metric, vectors, width, kernel) == first);
            }
        }
    }
}

}  // namespace hashweave
