// The words of some records, column by column, and how common each word is in its column.
#pragma once

#include <algorithm>

#include "likeness/spelling.h"
#include "words/chunk.h"

namespace hashweave {

class Wording {
  public:
    // A value's first different words stand for it.
    static constexpr size_t kMostWords = 200;

    // A word in one row and column.
    struct Use {
        uint32_t word;
        uint8_t rarity = 0;     // in its column: ln(1 / frequency), in sixteenths
        uint8_t elsewhere = 0;  // how many of the rows that this one may be paired with have it too
    };

    struct Span {
        const Use *first, *last;

        const Use* begin() const { return first; }
        const Use* end() const { return last; }
        const Use& operator[](size_t at) const { return first[at]; }
        size_t size() const { return size_t(last - first); }
        bool has(uint32_t word) const {
            return std::any_of(first, last, [&](const Use& use) { return use.word == word; });
        }
    };

    // The first `n_texts` columns hold free text, whose words may turn up in each other's place.
    Wording(size_t n_columns, size_t n_texts) : n_columns_(n_columns), n_texts_(n_texts) {}

    size_t n_columns() const { return n_columns_; }
    size_t n_texts() const { return n_texts_; }
    size_t n_rows() const { return (starts_.size() - 1) / n_columns_; }

    // Take a text for each column, which has no rows where the records lack the column. Write a
    // hash of all the words of each value, and 0 for a value that has none.
    void add(const std::vector<Text>& texts, size_t n_rows, uint64_t* keys, Job& job);

    // After the last `add`: let a word that one column repeats from another stand once, and count
    // words over these rows. With a `split`, rows before it are paired only with rows from it on.
    void count(const int32_t* rows, size_t size, size_t split, Job& job);

    Span cell(size_t row, size_t column) const {
        return span(row * n_columns_ + column, row * n_columns_ + column + 1);
    }
    Span texts(size_t row) const { return span(row * n_columns_, row * n_columns_ + n_texts_); }
    Word word(uint32_t number) const { return {vocabulary_[number], outlines_[number]}; }

    // Call `visit` with a number below `kGrams` for each run of three bytes in a value's start.
    static constexpr size_t kGrams = 1 << 15, kMostGrams = 160;
    template <class Visit>
    void each_gram(Span value, const Visit& visit) const {
        size_t n_grams = 0;
        for (const Use& use : value) {
            const std::string_view letters = vocabulary_[use.word];
            uint32_t gram = ' ' << 8 | uint8_t(letters[0]);
            for (size_t at = 1; at <= letters.size(); ++at, ++n_grams) {
                gram = (gram << 8 | (at < letters.size() ? uint8_t(letters[at]) : ' ')) & 0xFFFFFF;
                visit(gram * 0x9E3779B1 >> 17);
            }
            if (n_grams >= kMostGrams) return;
        }
    }
    float gram_rarity(uint32_t gram) const { return gram_rarities_[gram]; }

  private:
    Span span(size_t from, size_t to) const {
        return {uses_.data() + starts_[from], uses_.data() + starts_[to]};
    }
    std::vector<std::vector<size_t>> repeated_columns(const int32_t* rows, size_t size) const;
    void drop_words_of(const std::vector<std::vector<size_t>>& repeated);
    void count_column(size_t column, const int32_t* rows, size_t size, size_t split);

    size_t n_columns_, n_texts_;
    Vocabulary vocabulary_;
    std::vector<Outline> outlines_;  // by word
    std::vector<Use> uses_;
    std::vector<size_t> starts_{0};  // by row and column
    std::vector<float> gram_rarities_ = std::vector<float>(kGrams, 1);
};

}  // namespace hashweave
