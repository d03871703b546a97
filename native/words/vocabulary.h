// A set of words, each with a number, and the ones that a word of a query may stand for.
#pragma once

#include <vector>

#include "words/bytes.h"

namespace hashweave {

constexpr size_t kLongestWord = 64;  // in bytes; the rest is cut off

// How far from a word to look.
enum class Reach : uint8_t {
    kExact,
    kForms,    // also the word with another ending
    kLonger,   // also those, and the words that start with it
    kGuesses,  // only the words that start with it, or are a typo away
    kTypos,    // only the words that are a typo away
    kRespelt,  // only the word, which stands for others as they might be spelt
};

inline bool is_guess(Reach reach) { return reach >= Reach::kGuesses; }

// A word that stands in for another, and how much that counts, in 16ths.
struct Variant {
    uint32_t word;
    uint32_t share;
};

constexpr uint32_t kSame = 16, kOtherForm = 10, kGuess = 9, kLongerWord = 6;

class Vocabulary {
  public:
    static constexpr uint32_t kAbsent = UINT32_MAX;

    // The word's number. They are given out from 0.
    uint32_t add(std::string_view word);
    uint32_t find(std::string_view word) const;

    size_t size() const { return starts_.size() - 1; }
    std::string_view operator[](size_t word) const {
        return {letters_.data() + starts_[word], starts_[word + 1] - starts_[word]};
    }

    // Put the words in order, after the last `add` and before `sorted` or `variants`.
    void sort();
    const std::vector<uint32_t>& sorted() const { return sorted_; }

    // Whether a word is among these, and its share, depends on the two words alone.
    std::vector<Variant> variants(std::string_view word, Reach reach) const;

  private:
    uint32_t find(std::string_view word, uint64_t hash) const;
    size_t slot_of(std::string_view word, uint64_t hash) const;
    void add_typos(std::string_view word, Reach reach, std::vector<Variant>& found) const;

    std::string letters_;
    std::vector<size_t> starts_{0};
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(256), sorted_;
    // By slot, a byte of its word's hash or else 0, so that most words are ruled out unread.
    std::vector<uint8_t> tags_ = std::vector<uint8_t>(256);
};

}  // namespace hashweave
