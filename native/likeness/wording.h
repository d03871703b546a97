// The words of a table's rows, column by column, and how common each word is in its column.
#pragma once

#include <algorithm>

#include "likeness/spelling.h"
#include "words/chunk.h"

namespace hashweave {

// It only views its arrays, which several processes may have mapped from one file.
struct Wording {
    // A value's first different words stand for it.
    static constexpr size_t kMostWords = 200;
    static constexpr size_t kGrams = 1 << 15, kMostGrams = 160;

    // A word in one row and column.
    struct Use {
        uint32_t word;
        uint8_t rarity;     // in its column: ln(1 / frequency), in sixteenths
        uint8_t elsewhere;  // how many of the rows that this one may be paired with have it too
        uint8_t share;      // of its value's length, if that is a vector of rarities, in 255ths
        bool has_digits;
    };

    struct Entry {
        uint64_t start : 56, size : 8;  // among the letters
        Outline outline;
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

    Span cell(size_t row, size_t column) const { return cells(row, column, column + 1); }
    Span texts(size_t row) const { return cells(row, 0, n_texts); }
    Span cells(size_t row, size_t from, size_t to) const {
        return {uses + starts[row * n_columns + from], uses + starts[row * n_columns + to]};
    }
    std::string_view text(uint32_t word) const {
        return {letters + entries[word].start, entries[word].size};
    }
    Word word(uint32_t number) const { return {text(number), entries[number].outline}; }

    // Call `visit` with a number below `kGrams` for each run of three bytes in a value's start.
    template <class Visit>
    void each_gram(Span value, const Visit& visit) const {
        size_t n_grams = 0;
        for (const Use& use : value) {
            const std::string_view word = text(use.word);
            uint32_t gram = ' ' << 8 | uint8_t(word[0]);
            for (size_t at = 1; at <= word.size(); ++at, ++n_grams) {
                gram = (gram << 8 | (at < word.size() ? uint8_t(word[at]) : ' ')) & 0xFFFFFF;
                visit(gram * 0x9E3779B1 >> 17);
            }
            if (n_grams >= kMostGrams) return;
        }
    }

    // The first `n_texts` columns hold free text, whose words may turn up in each other's place.
    size_t n_rows, n_columns, n_texts, n_words;
    const char* letters;
    const Entry* entries;  // by word
    const Use* uses;
    const uint32_t* starts;        // by row and column, and then the end
    const uint16_t* gram_weights;  // 1 + 64 rarity²
};

}  // namespace hashweave
