// For each word the rows that hold it, and the search for the rows that score best by BM25.
#pragma once

#include <atomic>
#include <memory>

#include "words/lexicon.h"

namespace hashweave {

struct Scored {
    uint32_t row, score;
};

class Postings {
  public:
    // From runs of chunks, less their first `skipped` rows.
    Postings(const std::vector<std::string_view>& blocks, size_t skipped, Job& job);
    Postings(const Postings&) = delete;
    ~Postings();

    size_t n_rows() const { return n_rows_; }

    // The `depth` best of the rows that `mask` allows, or of all if it is null. Of rows with one
    // score, the lowest come first. Any number of threads may search at once.
    std::vector<Scored> best(const std::vector<Term>& terms, size_t depth,
                             const uint8_t* mask) const;

    // Fill in the scores of these rows, which ascend.
    void score(const std::vector<Term>& terms, std::vector<Scored>& rows) const;

    // A flag for each row: whether it has every one of the words, or a variant within `reach`.
    void mark(const std::vector<std::string>& words, Reach reach, uint8_t* flags) const;

  private:
    struct Board;
    class Search;

    template <class Work>
    void with_board(const Work& work) const;

    Vocabulary vocabulary_;
    size_t n_rows_ = 0;
    std::vector<size_t> starts_, stops_;  // by word, of its list
    std::vector<uint8_t> highest_;        // by word, of its impacts
    std::vector<uint32_t> rows_;
    std::vector<uint8_t> impacts_;
    mutable std::array<std::atomic<Board*>, 16> spare_{};
};

}  // namespace hashweave
