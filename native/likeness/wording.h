// The words of some records, column by column, and how far two records agree in each column.
#pragma once

#include "likeness/spelling.h"
#include "words/lexicon.h"

namespace hashweave {

// For one column of a pair. It is the same in either order, and NaN where either has no value.
struct Agreement {
    float least, most;  // of the two values, the shares that the other record has too
    float rarity;       // the sum of ln(1 / frequency) over the words that they share
    float clash;        // 1 if each has a number that the other lacks
};

struct WordedColumn {
    bool is_code;                   // a slip in a digit is then a slip, and no other number
    std::vector<uint32_t> repeats;  // the columns whose words are left out of this one
};

class Wording {
  public:
    // The lexicon must outlast it.
    Wording(const Lexicon& lexicon, std::vector<WordedColumn> columns)
        : lexicon_(lexicon), columns_(std::move(columns)) {}

    size_t n_columns() const { return columns_.size(); }
    size_t n_rows() const { return (starts_.size() - 1) / n_columns(); }

    // A text for each column, which has no rows where the records lack the column.
    void add(const std::vector<Text>& texts, size_t n_rows, Job& job);

    // A hash of a value's letters, and 0 for none.
    uint32_t key(size_t row, size_t column) const;

    // Columns by columns: the share of the first's words that the same record has in the second.
    std::vector<float> overlaps() const;

    // Write `n_columns` agreements for each pair.
    void compare(const int32_t* first, const int32_t* second, size_t n_pairs, Agreement* found,
                 Job& job) const;

  private:
    struct Span {
        const uint32_t *first, *last;

        const uint32_t* begin() const { return first; }
        const uint32_t* end() const { return last; }
        size_t size() const { return size_t(last - first); }
        bool has(uint32_t word) const;
    };
    class Comparer;

    Span span(size_t from, size_t to) const {
        return {words_.data() + starts_[from], words_.data() + starts_[to]};
    }
    Span cell(size_t row, size_t column) const {
        return span(row * n_columns() + column, row * n_columns() + column + 1);
    }
    Span record(size_t row) const { return span(row * n_columns(), (row + 1) * n_columns()); }

    const Lexicon& lexicon_;
    std::vector<WordedColumn> columns_;
    Vocabulary vocabulary_;
    std::vector<Outline> outlines_;  // by word
    std::vector<float> rarities_;    // by word
    std::vector<uint32_t> words_;
    std::vector<size_t> starts_{0};  // by row and column
};

}  // namespace hashweave
