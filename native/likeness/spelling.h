// How alike two words are, by the ways in which people shorten and mistype them.
#pragma once

#include <string_view>

#include "common/basics.h"

namespace hashweave {

// What it takes to rule most pairs of words out without reading them.
struct Outline {
    explicit Outline(std::string_view word);

    uint32_t letters = 0;  // a bit for each, modulo 32
    uint16_t name = 0;     // the same for a given name and its pet forms, or 0
    uint8_t n_digits = 0;
};

struct Word {
    std::string_view text;
    Outline outline;
};

struct Likeness {
    float degree = 0;            // from 0 to 1
    bool is_short_form = false;  // an initial, an abbreviation or a pet name, rather than a slip
};

// The same in either order. Two different numbers are not alike at all.
Likeness word_likeness(Word first, Word second);

// The digits of a Roman numeral from ii to xxxix, so that Part II is no slip for Part III. Any
// other word stays as it is, and so does a lone letter, which may be an initial.
std::string_view in_digits(std::string_view word);

// The edits that one needs to become the other. To swap two neighbours is one edit. The first has
// at most 64 bytes.
size_t edits(std::string_view first, std::string_view second);

}  // namespace hashweave
