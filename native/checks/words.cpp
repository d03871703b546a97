// Text, features and postings on random and on damaged input. Python's tests hold their results.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "checks/check.h"
#include "features/signs.h"
#include "search/candidates.h"
#include "words/erasing.h"
#include "words/phrases.h"

namespace hashweave {
namespace {

std::string random_column(std::mt19937& random, size_t n_rows) {
    const char* const pieces[] = {"a", "b", "ing", "s", " ", " ", " ", "0", "5",  ".",  ",",
                                  "-", "/", "+",   "#", "<", "%", "'", "é", "東", "😀", "\x80"};
    std::string column;
    for (size_t row = 0; row < n_rows; ++row) {
        column += ' ';
        for (size_t left = random() % (row % 97 ? 30 : 900); left > 0; --left) {
            column += pieces[random() % std::size(pieces)];
        }
        column += std::string_view(" \0", 2);
    }
    return column;
}

void check_features(const Text& text, Job& job) {
    const std::vector<uint8_t> rarity(kBuckets, 3);
    const Features features({{0, 0, 1, true}}, rarity.data());
    const Batch batch{text.rows.size(), {text}};
    const std::vector<Vector> vectors = features.vectors(batch, job);
    std::vector<int32_t> own(batch.n_rows);
    std::iota(own.begin(), own.end(), 0);
    std::vector<double> products(own.size()), lengths(own.size());
    const uint8_t parts[2] = {};
    features.compare(vectors, batch, {own.data(), own.data(), own.size(), parts, {{}}},
                     products.data(), lengths.data(), job);
    constexpr size_t kBits = 300;
    std::vector<float> tail(kBits), projections(kBits * own.size());
    project(vectors, {7, tail.data(), kBits}, projections.data(), job);
    constexpr size_t kWidth = (kBits + 7) / 8;
    std::vector<uint8_t> codes(kWidth * own.size()), usable(own.size());
    encode(features, batch, {7, tail.data(), kBits}, 0, codes.data(), usable.data(), job);
    for (size_t row = 0; row < own.size(); ++row) {
        EXPECT(usable[row] == vectors[row].present[0]);
        if (!usable[row]) continue;
        EXPECT(std::abs(products[row] / lengths[row] - 1) < 1e-5);
        uint8_t code[kWidth] = {};
        const float* values = &projections[row * kBits];
        for (size_t bit = 0; bit < kBits; ++bit)
            code[bit / 8] |= (values[bit] > 0) << (7 - bit % 8);
        EXPECT(std::equal(code, code + kWidth, &codes[row * kWidth]));
        EXPECT(std::abs(Agreements(values, kBits).with(code) - 1024) < 2);
    }
}

void check_postings(const Text& text, std::mt19937& random, Job& job) {
    const std::vector<Field> fields{{text, 1, 4}};
    const size_t n_rows = text.rows.size();
    const std::string chunk = write_chunk(fields, n_rows, true, job);
    const Lexicon lexicon(write_chunk(fields, n_rows, false, job), n_rows);
    const Postings postings({chunk, chunk}, 5, job);
    // Enough for several windows. Each copy of a row must score as the first does.
    constexpr uint32_t kCopies = 50;
    const Postings once({chunk}, 0, job),
        copied(std::vector<std::string_view>(kCopies, chunk), 0, job);
    std::vector<uint8_t> mask(copied.n_rows());
    for (uint8_t& allowed : mask) allowed = random() % 40 == 0;
    WordReader read;
    for (size_t row = 0; row < 200; ++row) {
        const Query query =
            row % 2 ? lexicon.of_record(fields, row, read)
                    : lexicon.of_free_text(fields, row, {{text.rows[row + 1]}, {}}, read);
        const std::vector<Scored> all = postings.best(query.terms, 2 * n_rows, nullptr);
        for (size_t at = 0; at < all.size(); at += 50) {
            std::vector<Scored> one{{all[at].row, 0}};
            postings.score(query.terms, one);
            EXPECT(one[0].score == all[at].score);
        }
        const std::vector<Scored> few = postings.best(query.terms, 7, nullptr);
        const auto same = [](Scored a, Scored b) { return a.row == b.row && a.score == b.score; };
        EXPECT(few.size() == std::min<size_t>(all.size(), 7) &&
               std::equal(few.begin(), few.end(), all.begin(), same));

        std::vector<Scored> expected;
        for (const Scored one : once.best(query.terms, n_rows, nullptr)) {
            for (uint32_t at = one.row; at < mask.size(); at += uint32_t(n_rows)) {
                if (mask[at]) expected.push_back({at, one.score});
            }
        }
        std::sort(expected.begin(), expected.end(), [](Scored a, Scored b) {
            return std::pair(b.score, a.row) < std::pair(a.score, b.row);
        });
        expected.resize(std::min<size_t>(expected.size(), 9));
        const std::vector<Scored> found = copied.best(query.terms, 9, mask.data());
        EXPECT(std::equal(found.begin(), found.end(), expected.begin(), expected.end(), same));

        if (!few.empty()) {
            Vocabulary emptied;
            const std::string erased = without_rows(chunk, {few[0].row}, emptied);
            std::vector<Scored> others = once.best(query.terms, n_rows, nullptr);
            others.erase(std::remove_if(others.begin(), others.end(),
                                        [&](Scored one) { return one.row == few[0].row; }),
                         others.end());
            const std::vector<Scored> left =
                Postings({erased}, 0, job).best(query.terms, n_rows, nullptr);
            EXPECT(std::equal(left.begin(), left.end(), others.begin(), others.end(), same));
            EXPECT(words_among(erased, emptied).size() == 0);
        }

        std::string broken = chunk;
        broken[2 + random() % (broken.size() - 2)] = char(random());
        try {
            Postings({broken}, 0, job).best(query.terms, 7, nullptr);
            Vocabulary emptied;
            without_rows(broken, {0}, emptied);
        } catch (const Malformed&) {
        }
    }
}

// Lists of two halves merge into those of the whole, and a row has each phrase that is cut from it.
void check_candidates(const Text& text, Job& job) {
    const std::vector<Field> fields{{text, 1, 4}};
    const size_t n_rows = text.rows.size(), n_queries = 50;
    const std::string chunk = write_chunk(fields, n_rows, true, job);
    const Lexicon lexicon(write_chunk(fields, n_rows, false, job), n_rows);
    const Postings half({chunk}, 0, job), whole({chunk, chunk}, 0, job);
    const std::vector<uint8_t> codes(2 * n_rows * 3, 0x5A);
    const std::vector<Limits> limits(n_queries, {{{9, 5, 0.5f, -INFINITY}, {}, {}}});
    std::string terms;
    WordReader read;
    for (size_t row = 0; row < n_queries; ++row)
        put(terms, lexicon.of_record(fields, row, read).terms);
    const Plan plan{n_queries, limits.data(), terms, codes.data(), nullptr, true};
    const auto of = [&](const Postings& postings, int64_t first) {
        return propose(plan, {first, 24, codes.data(), &postings, nullptr},
                       std::vector<Candidates>(n_queries), job);
    };
    const Candidates one = shortlist(of(whole, 0), limits.data(), 2),
                     two = shortlist(merge(of(half, n_rows), of(half, 0), limits.data()),
                                     limits.data(), 2);
    const auto same = [](const Candidate& a, const Candidate& b) {
        return a.row == b.row && a.bm25 == b.bm25;
    };
    EXPECT(one.size() > n_queries &&
           std::equal(one.begin(), one.end(), two.begin(), two.end(), same));
    Cleaner clean;
    for (const std::string_view row : text.rows) {
        const Points words = clean(row);
        if (words.size() > 2)
            EXPECT(has_phrase(words, words.substr(words.rfind(kSpace, words.size() - 2))));
    }
}

}  // namespace

void check_words() {
    context = "words";
    std::mt19937 random(0);
    Job job(2);
    const std::string column = random_column(random, 800), other = random_column(random, 800);
    const Text text{rows_of(column), rows_of(other), kGrams | kRuns | kStems | kNames};
    check_features(text, job);
    check_postings(text, random, job);
    check_candidates(text, job);
    std::puts("words: ok");
}

}  // namespace hashweave
