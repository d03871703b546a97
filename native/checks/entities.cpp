// Blocking, comparing, judging and clustering on random tables. Python's tests hold their results.
#include <cmath>

#include "checks/check.h"
#include "entities/blocking.h"
#include "entities/clustering.h"
#include "entities/network.h"
#include "entities/ranks.h"
#include "likeness/counting.h"

namespace hashweave {
namespace {

// The second half of the rows repeats the first.
constexpr size_t kRows = 3000, kHalf = kRows / 2, kColumns = 4, kMost = 8;

// Few words, so that most are common, and now and then very many of them.
std::string random_column() {
    std::string column;
    for (size_t row = 0; row < kHalf; ++row) {
        column += ' ';
        for (size_t left = row % 97 ? 1 + random_bits() % 3 : random_bits() % 400; left; --left) {
            const size_t word = random_bits() % (row % 5 ? 40 : 4000);
            column +=
                (word % 2 ? "é" + std::string(word % 7, 'a') : "") + std::to_string(word) + ' ';
        }
        column += std::string_view(" \0", 2);
    }
    return column + column;
}

// Each row's neighbors, of which its copy must be one.
std::vector<int32_t> check_blocking(const Wording& wording, const int32_t* rows, Job& job) {
    const std::vector<WordField> fields(kColumns, {1, 2});
    const std::vector<uint8_t> is_target(kRows, 1);
    const auto view = [](const OwnedLists& own) {
        return RowLists{own.starts.size() - 1, own.starts.data(), own.rows.data(),
                        own.bytes.data()};
    };
    const OwnedLists words = list_words(wording, fields.data(), is_target.data(), job);
    const OwnedLists pairs = list_word_pairs(wording, view(words), is_target.data(), job);
    std::vector<int32_t> found(kRows * kMost);
    for (const RowLists& by_pairs : {RowLists{}, view(pairs)}) {
        for (const size_t n_postings : {1, 3000}) {
            find_neighbors({wording, fields.data(), view(words), by_pairs}, rows, kRows,
                           {n_postings, kMost, kMost, 0}, found.data(), job);
        }
        size_t n_copies = 0;
        for (size_t at = 0; at < found.size(); ++at) {
            EXPECT(found[at] != int32_t(at / kMost) && found[at] < int32_t(kRows));
            n_copies += found[at] == int32_t((at / kMost + kHalf) % kRows);
        }
        EXPECT(n_copies > 0.98 * kRows);  // A hundredth of the rows have nearly every common word.
    }
    return found;
}

Layer random_layer(size_t n_inputs, size_t n_outputs, bool has_bias) {
    std::vector<float> matrix((n_inputs + has_bias) * n_outputs);
    for (float& weight : matrix) weight = float(random_bits() % 200) / 1000 - 0.1f;
    return {matrix.data(), n_inputs + has_bias, n_outputs, has_bias};
}

// With widths that fill no register. A pair alone must get what it got among the others.
void check_judging(ChosenPairs pairs, const float* weights, Job& job) {
    const std::vector<float> ones(kRows * ScoreRanks::kDepth, 1), before(pairs.size, 1);
    const std::vector<double> odds(kRows, 3);
    const std::vector<int32_t> no_partners(kRows + 1);
    const float* const one = ones.data();
    const ScoreRanks ranks{one, one, kRows};
    const Context context{before.data(),      one,     2,       one,   odds.data(),
                          no_partners.data(), nullptr, nullptr, ranks, ranks};
    const PairInputs inputs{one, 3, one, weights, false, context};
    const size_t width = inputs.width(), last = pairs.size - 1;
    std::vector<float> whole(pairs.size * width), log_odds(pairs.size);
    std::vector<float> evidence(pairs.size * kColumns);
    describe_pairs(inputs, pairs, whole.data(), job);
    const Network network{random_layer(sizeof(Terms), 19, false),
                          random_layer(19, 5, true),
                          random_layer(10, 27, false),
                          random_layer(width, 27, true),
                          random_layer(27, 9, true),
                          random_layer(9, 1, true),
                          random_layer(kColumns * kLevels, 19, false)};
    EXPECT(network.fits(width));
    judge_pairs(network, pairs, whole.data(), log_odds.data(), evidence.data(), job);
    pairs.places += last, pairs.size = 1;
    float alone;
    judge_pairs(network, pairs, &whole[last * width], &alone, evidence.data(), job);
    EXPECT(std::isfinite(alone) && alone == log_odds[last]);
}

// Rows 0 to 2 are alike, but the first and the last share a value that must differ.
void check_clustering(Job& job) {
    const int32_t rows[] = {0, 1, 2, 3, 4}, barred[] = {0, 2}, zeros[] = {0, 0};
    const int32_t first[] = {0, 0, 1, 3}, second[] = {1, 2, 2, 4}, component[] = {0, 0, 0, 3};
    const double weight[] = {1, 1, 1, 1}, chance[] = {0.8, 0.7, 0.9, 0.6};
    Forest forest(rows, 5, {2, barred, zeros, zeros, 0});
    EXPECT(agglomerate(forest, {4, first, second, component, weight, chance}, 0.5, job).size() ==
           2);
    std::vector<int32_t> labels(5);
    forest.write_labels(labels.data());
    EXPECT(labels == std::vector<int32_t>({0, 1, 1, 3, 3}));
}

}  // namespace

void check_entities() {
    context = "entities";
    Job job(2);
    std::vector<std::string> columns(kColumns);
    std::vector<Text> texts;
    for (std::string& column : columns) texts.push_back({rows_of(column = random_column()), {}, 0});
    std::vector<uint64_t> keys(kRows * kColumns);
    const std::string part = cut_part(texts, kRows, keys.data(), job);
    std::vector<int32_t> rows(kRows * kMost), firsts(keys.size());
    std::iota(rows.begin(), rows.end(), 0);
    find_first_equal(keys.data(), keys.size(), firsts.data());
    EXPECT(
        std::equal(firsts.begin(), firsts.begin() + kHalf * kColumns, &firsts[kHalf * kColumns]));

    const std::vector<uint8_t> ones(kRows * kColumns, 1);
    const CountedWords counted =
        count_words({part}, {kRows, kColumns, 3, rows.data(), ones.data(), 0}, job);
    const Wording wording{kRows,
                          kColumns,
                          3,
                          counted.entries.size() / 2,
                          reinterpret_cast<const char*>(counted.letters.data()),
                          reinterpret_cast<const Wording::Entry*>(counted.entries.data()),
                          reinterpret_cast<const Wording::Use*>(counted.uses.data()),
                          counted.starts.data(),
                          counted.gram_weights.data()};
    const std::vector<int32_t> near = check_blocking(wording, rows.data(), job);

    std::vector<int32_t> first, second;
    for (size_t at = 0; at < near.size(); at += 3) {
        if (near[at] >= 0) first.push_back(int32_t(at / kMost)), second.push_back(near[at]);
    }
    const size_t size = first.size();
    const std::vector<float> weights(kColumns * kColumns, 1.f / kColumns);
    std::vector<Terms> terms(size * kColumns);
    std::vector<uint8_t> levels(terms.size());
    std::vector<Overlap> overlaps(size);
    std::vector<float> likeness(size);
    compare({wording, rows.data(), keys.data(), ones.data(), ones.data(), weights.data(),
             weights.data(), 0},
            {size, first.data(), second.data(), std::vector<const int16_t*>(kColumns)},
            {terms.data(), levels.data(), overlaps.data(), likeness.data()}, job);
    for (size_t at = 0; at < levels.size(); ++at) {
        const bool is_copy = first[at / kColumns] % kHalf == second[at / kColumns] % kHalf;
        EXPECT(!is_copy || levels[at] == kEqual || levels[at] == kMissing);
    }
    check_judging({size, kColumns, rows.data(), first.data(), second.data(), terms.data(),
                   levels.data(), overlaps.data(), likeness.data()},
                  weights.data(), job);
    check_clustering(job);
    std::puts("entities: ok");
}

}  // namespace hashweave
