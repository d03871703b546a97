// The words of some consecutive rows, as stored. docs/reference/formats.md specifies it.
#pragma once

#include <functional>

#include "common/job.h"
#include "text/tokens.h"
#include "words/vocabulary.h"

namespace hashweave {

// BM25's constants. A stored *impact* is 255 · tf / (tf + k1), with tf scaled by the field's
// length.
constexpr float kK1 = 2, kB = 0.75f;

struct Field {
    Text text;
    float weight;
    float usual_length;  // in words
};

// It keeps its memory from row to row.
class WordReader {
  public:
    // Call `visit` with each word of a row, in UTF-8.
    template <class Visit>
    void operator()(const Text& text, size_t row, const Visit& visit) {
        (*this)(cleaned(text.rows[row]), text, row, visit);
    }

    // The same in two steps, for a caller that wants the cleaned text too.
    Points cleaned(std::string_view row) { return clean_(row); }
    template <class Visit>
    void operator()(Points cleaned, const Text& text, size_t row, const Visit& visit) {
        const auto spelled = [&](Points points) {
            char ascii[kLongestWord], *end = ascii;
            char32_t all = 0;
            for (const char32_t point : points.substr(0, kLongestWord))
                *end++ = char(point), all |= point;
            if (all < 0x80) return void(visit(std::string_view(ascii, end - ascii)));
            word_.clear();
            for (const char32_t point : points.substr(0, kLongestWord)) append_utf8(word_, point);
            visit(std::string_view(word_).substr(0, kLongestWord));
        };
        tokens::each_word(cleaned, spelled, spelled);
        if (!text.latin.empty()) tokens::each_word(clean_(text.latin[row]), spelled, spelled);
    }

  private:
    Cleaner clean_;
    std::string word_;
};

// The mean number of words in the rows that have any.
double usual_length(const Text& text);

// A chunk that has `lists` can be searched. One without only says how many rows hold each word.
std::string write_chunk(const std::vector<Field>& fields, size_t n_rows, bool lists, Job& job);

// It takes the words in ascending order, and their rows in the same order.
class ChunkWriter {
  public:
    void add_word(std::string_view word, uint32_t count);
    void add_row(size_t n_skipped, uint8_t impact) {
        put(lists_, n_skipped), lists_.push_back(char(impact));
    }
    std::string chunk(size_t n_rows) const;

  private:
    std::string words_, lists_, last_;
};

struct Chunk {
    explicit Chunk(Reader& reader)
        : n_rows(reader.number()), words(reader.text()), lists(reader.text()) {}

    // Call `visit` with each word and the number of rows that hold it, in the order of the lists.
    void each_word(const std::function<void(std::string_view, uint32_t)>& visit) const;

    uint32_t n_rows;
    std::string_view words, lists;
};

}  // namespace hashweave
