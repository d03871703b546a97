// Whether a text has a phrase: the same words in the same order, whatever their punctuation.
#pragma once

#include "text/tokens.h"

namespace hashweave {

// Both are cleaned. In a script without spaces, a phrase may start and end anywhere.
inline bool has_phrase(Points text, Points phrase) {
    if (phrase.size() < 3) return false;
    phrase = phrase.substr(1, phrase.size() - 2);
    const auto is_edge = [&](size_t at) {
        return text[at - 1] == kSpace || text[at] == kSpace || tokens::is_unspaced(text[at - 1]) ||
               tokens::is_unspaced(text[at]);
    };
    for (size_t at = 0; (at = text.find(phrase, at + 1)) != text.npos;) {
        if (is_edge(at) && is_edge(at + phrase.size())) return true;
    }
    return false;
}

}  // namespace hashweave
