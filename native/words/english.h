// What a search knows of English. Nothing stored depends on it, and other languages lose nothing.
#pragma once

#include <string_view>

#include "common/basics.h"

namespace hashweave {

constexpr size_t kShortestRoot = 3;

// Whether two words differ only in their endings, as stop, stops and stopping do.
bool are_forms(std::string_view first, std::string_view second);

// How many of the word's letters all its forms start with.
size_t shortest_root(std::string_view word);

// Whether it is a word such as "what" or "of", which a question has and its answer need not.
bool is_function_word(std::string_view word);

}  // namespace hashweave
