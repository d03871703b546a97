// Making a `Wording`: each part of a table is cut into words on its own, and then all are counted.
#pragma once

#include "common/memory.h"
#include "likeness/wording.h"

namespace hashweave {

// Take a text for each column, which has no rows where the records lack the column. Write a hash
// of all the words of each value, and 0 for a value that has none.
std::string cut_part(const std::vector<Text>& texts, size_t n_rows, uint64_t* keys, Job& job);

// The arrays of a `Wording`.
struct CountedWords {
    Buffer<uint8_t> letters;
    Buffer<uint64_t> entries, uses;
    Buffer<uint32_t> starts;
    Buffer<uint16_t> gram_weights;
};

struct TableShape {
    size_t n_rows, n_columns, n_texts;
    const int32_t* places;      // for the parts' rows in turn, their numbers in the result
    const uint8_t* is_counted;  // by that number
    size_t split;               // if above 0, rows before it are paired only with rows from it on
};

// Join what `cut_part` gave. A word that one column repeats from another stands once.
CountedWords count_words(const std::vector<std::string_view>& parts, const TableShape& shape,
                         Job& job);

}  // namespace hashweave
