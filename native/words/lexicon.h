// How common words are in a sample of the records, and from that what a query looks for.
//
// Every shard has the same lexicon, so a row's score does not depend on the rows beside it.
#pragma once

#include "words/chunk.h"

namespace hashweave {

constexpr uint32_t kWholeWeight = 1 << 20;  // of all the terms of a query
constexpr size_t kMostTerms = 255;

struct Term {
    std::string word;
    Reach reach;
    uint32_t weight;
    bool proposes;  // otherwise it only adds to the rows that other terms found
};

// The part of a term's weight that a row gets for having it at all (Lv and Zhai's BM25+). Without
// it, a short row with one of two words outranks a long one with both. A long query does not mean
// each of its words, and ranks better without.
double part_for_having(const std::vector<Term>& terms);

struct Query {
    std::vector<Term> terms;
    uint32_t full;  // about what a record scores that has all of its words
};

// The terms of some queries travel as bytes.
void put(std::string& bytes, const std::vector<Term>& terms);
std::vector<Term> read_terms(Reader& reader);

class Lexicon {
  public:
    // From a chunk of the sample, which was drawn from `n_records`.
    Lexicon(std::string_view chunk, size_t n_records);

    // Each word of free text, with its other forms, and guesses at it if it is unknown. Each of
    // `respellings` is the whole text written another way. Its new words stand for those it lacks.
    Query of_free_text(const std::vector<Field>& fields, size_t row, const Text& respellings,
                       WordReader& read) const;

    // The most telling words of a record, and the typos of those that are unknown.
    Query of_record(const std::vector<Field>& fields, size_t row, WordReader& read) const;

    // ln(1 / frequency), and a little more, so that a word that every record has still counts.
    float rarity_of(std::string_view word) const {
        return float(rarity(count_of(word, Reach::kExact)) + 0.25);
    }

  private:
    double count_of(std::string_view word, Reach reach) const;
    double rarity(double count) const;

    Vocabulary vocabulary_;
    std::vector<uint32_t> counts_;
    double n_sampled_, n_records_;
};

}  // namespace hashweave
