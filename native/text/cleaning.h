// From a column of folded text to each row's words, with the marks that carry meaning left in.
//
// Stored codes depend on these rules. tests/features/text/plain.py states them in Python.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/basics.h"

namespace hashweave {

constexpr char32_t kSpace = U' ';

// The rows of UTF-8 text in which each row lies between spaces, and a zero follows it.
std::vector<std::string_view> rows_of(std::string_view column);

// It keeps its memory from row to row.
class Cleaner {
  public:
    // The row's words between single spaces. The view lasts until the next call.
    std::u32string_view operator()(std::string_view row);

  private:
    size_t part_plain_words(std::string_view row);
    void decode(std::string_view row);
    void keep_marks();
    void part_words();

    template <class Rule>
    void apply(char32_t mark, const Rule& rule);

    std::u32string text_, other_, plain_;
    uint64_t marks_ = 0;  // those that the row may hold
};

void append_wide(std::string& text, char32_t point);

inline void append_utf8(std::string& text, char32_t point) {
    point < 0x80 ? text.push_back(char(point)) : append_wide(text, point);
}

}  // namespace hashweave
