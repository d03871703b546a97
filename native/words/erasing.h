// Taking rows and words out of stored chunks, so that a deleted record leaves none of its own.
#pragma once

#include "words/chunk.h"

namespace hashweave {

// A run of chunks in which these rows, which ascend, have no words. `emptied` gains each word that
// has lost its last row in some chunk.
std::string without_rows(std::string_view block, const std::vector<uint32_t>& rows,
                         Vocabulary& emptied);

// A chunk that has no lists, less these words.
std::string without_words(std::string_view counts, const Vocabulary& words);

// Those of the words that a run of chunks has.
Vocabulary words_among(std::string_view block, const Vocabulary& words);

}  // namespace hashweave
