#include "likeness/spelling.h"

#include <algorithm>
#include <bitset>

#include "likeness/pet_names.h"

namespace hashweave {
namespace {

constexpr float kShortForm = 0.9f, kInitial = 0.8f, kPetName = 0.8f, kPartOfCode = 0.8f;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_vowel(char c) { return std::string_view("aeiou").find(c) != std::string_view::npos; }

// As Corp, St, Rd and Blvd are: its start, or some of its letters with no vowel but a first.
bool is_short_for(std::string_view brief, std::string_view whole) {
    if (brief[0] != whole[0] || brief.size() + 2 > whole.size()) return false;
    if (whole.substr(0, brief.size()) == brief) return true;
    const bool has_vowel = std::any_of(brief.begin() + 1, brief.end(), is_vowel);
    if (brief.size() > 5 || (has_vowel && (brief.size() < 4 || brief.back() != whole.back()))) {
        return false;
    }
    size_t found = 0;
    for (const char letter : whole) found += found < brief.size() && letter == brief[found];
    return found == brief.size();
}

std::string_view without_zeros(std::string_view number) {
    return number.substr(std::min(number.find_first_not_of('0'), number.size() - 1));
}

float number_likeness(Word brief, Word whole) {
    if (without_zeros(brief.text) == without_zeros(whole.text)) return 1;
    const size_t at = whole.text.find(brief.text), end = at + brief.text.size();
    if (at == std::string_view::npos || !brief.outline.n_digits) return 0;
    // 22 is in 22nd and LX350 in PSLX350H, but 22 is not in 221.
    const bool cuts_digits =
        (at && is_digit(whole.text[at - 1]) && is_digit(brief.text.front())) ||
        (end < whole.text.size() && is_digit(whole.text[end]) && is_digit(brief.text.back()));
    const bool is_enough = brief.text.size() >= 4 || (!at && whole.text.size() - end <= 2);
    return !cuts_digits && is_enough ? kPartOfCode : 0;
}

}  // namespace

Outline::Outline(std::string_view word) : name(pet_name_group(word)) {
    for (const char letter : word)
        letters |= uint32_t{1} << (letter & 31), n_digits += is_digit(letter);
}

std::string_view in_digits(std::string_view word) {
    static constexpr std::string_view kUnits[] = {"",  "i",  "ii",  "iii",  "iv",
                                                  "v", "vi", "vii", "viii", "ix"};
    static constexpr std::string_view kDigits =
        " 0 1 2 3 4 5 6 7 8 9101112131415161718192021222324252627282930313233343536373839";
    const size_t tens = std::min(word.find_first_not_of('x'), word.size());
    const size_t units = std::find(kUnits, kUnits + 10, word.substr(tens)) - kUnits;
    if (word.size() < 2 || tens > 3 || units == 10) return word;
    return kDigits.substr(2 * (10 * tens + units) + !tens, 1 + !!tens);
}

// Hyyrö's bit-parallel form of the distance with swaps.
size_t edits(std::string_view first, std::string_view second) {
    if (first.empty()) return second.size();
    uint64_t places[256];
    for (const uint8_t letter : first) places[letter] = 0;
    for (const uint8_t letter : second) places[letter] = 0;
    for (size_t at = 0; at < first.size(); ++at) places[uint8_t(first[at])] |= uint64_t{1} << at;
    const uint64_t last = uint64_t{1} << (first.size() - 1);
    uint64_t up = ~uint64_t{0}, down = 0, level = 0, before = 0;
    size_t distance = first.size();
    for (const uint8_t letter : second) {
        const uint64_t same = places[letter], swapped = (~level & same) << 1 & before;
        level = (((same & up) + up) ^ up) | same | down | swapped;
        const uint64_t rises = down | ~(level | up), falls = level & up;
        distance += size_t((rises & last) != 0) - size_t((falls & last) != 0);
        up = falls << 1 | ~(level | (rises << 1 | 1));
        down = level & (rises << 1 | 1);
        before = same;
    }
    return distance;
}

Likeness word_likeness(Word brief, Word whole) {
    if (std::pair(brief.text.size(), brief.text) > std::pair(whole.text.size(), whole.text)) {
        std::swap(brief, whole);
    }
    if (brief.outline.name && brief.outline.name == whole.outline.name) return {kPetName, true};
    const size_t size = whole.text.size(), allowed = size < 3    ? 0
                                                     : size < 6  ? 1
                                                     : size < 10 ? 2
                                                                 : 3;
    const uint32_t lacking = brief.outline.letters & ~whole.outline.letters;
    // One digit among letters is more often a slip of the finger than a number.
    const auto is_number = [](Word word) { return word.outline.n_digits > (word.text.size() > 5); };
    if (is_number(brief) || is_number(whole)) return {lacking ? 0 : number_likeness(brief, whole)};
    if (!lacking && is_short_for(brief.text, whole.text)) {
        return {brief.text.size() == 1 ? kInitial : kShortForm, true};
    }
    if (size - brief.text.size() > allowed || std::bitset<32>(lacking).count() > allowed) return {};
    if (brief.outline.n_digits && whole.outline.n_digits) return {};
    const size_t count = edits(brief.text, whole.text);
    return {count <= allowed ? 1 - 0.8f * float(count) / float(size) : 0};
}

}  // namespace hashweave
