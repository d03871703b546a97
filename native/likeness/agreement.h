// How far the words of two records agree, in numbers that mean the same in any table.
#pragma once

#include <memory>

#include "likeness/wording.h"

namespace hashweave {

// For one column of a pair, and all 0 where either record has no value. A share runs from 0 to 255.
// A mass is a sum of words' rarities, and like a count it is given as 48 ln(1 + x).
//
// The inner value is the one that the other record has more of. The other is the outer value.
struct Agreement {
    uint8_t present;
    uint8_t inner_share, outer_share;  // of its mass, that the other record has in any spelling
    uint8_t shared_mass, shared_numbers_mass;
    uint8_t inner_unmet_mass, outer_unmet_mass;
    uint8_t inner_known_mass, outer_known_mass;  // unmet, and in other rows, so hardly a slip
    uint8_t inner_rarest, outer_rarest;          // the mass of its rarest unmet word
    uint8_t fewest_numbers, most_numbers;        // of the two counts of unmet words with digits
    uint8_t respelled_known;  // in how many other rows both of two close spellings stand
    uint8_t shortened_share;  // met by an initial, a short form, a pet name or an acronym
    uint8_t moved_share;      // met only in another column
    uint8_t edits;            // that the letters of one need to become those of the other
    uint8_t unedited_share;
    uint8_t is_anagram;  // 255 or 0
    uint8_t length_gap;
    uint8_t prefix_share;    // of the shorter value's letters, that the longer starts with
    uint8_t gram_cosine;     // of their runs of three letters, weighed by rarity
    uint8_t inner_is_first;  // 255 or 0, and 128 where neither is the inner one
};

// For all the free text of a pair, whatever its columns: the shares of each record's mass that the
// other has word for word.
struct Overlap {
    uint8_t least_share, most_share, shared_mass;
};

// It keeps its memory from pair to pair.
class WordComparer {
  public:
    explicit WordComparer(const Wording& wording);
    ~WordComparer();

    // Write an agreement for each column.
    Overlap operator()(size_t first, size_t second, Agreement* found);

  private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace hashweave
