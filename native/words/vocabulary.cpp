#include "words/vocabulary.h"

#include <algorithm>

#include "words/english.h"

namespace hashweave {
namespace {

constexpr size_t kShortestPrefix = 4, kShortestTypo = 4;

// A polynomial, so that a change of one letter adds a multiple of that letter's power.
constexpr uint64_t kBase = 0x9E3779B97F4A7C15;

uint64_t hash_of(std::string_view word) {
    uint64_t hash = 0;
    for (const unsigned char letter : word) hash = (hash + letter) * kBase;
    return hash;
}

uint8_t tag_of(uint64_t hash) { return uint8_t(hash >> 56) | 1; }

bool starts_with(std::string_view word, std::string_view start) {
    return word.substr(0, start.size()) == start;
}

template <class Test>
bool all_are(std::string_view word, const Test& test) {
    return std::all_of(word.begin(), word.end(), test);
}

}  // namespace

size_t Vocabulary::slot_of(std::string_view word, uint64_t hash) const {
    const size_t mask = slots_.size() - 1;
    size_t at = (hash ^ hash >> 29) * kBase >> 32 & mask;
    while (tags_[at] && (tags_[at] != tag_of(hash) || (*this)[slots_[at]] != word)) {
        at = (at + 1) & mask;
    }
    return at;
}

uint32_t Vocabulary::find(std::string_view word) const { return find(word, hash_of(word)); }

uint32_t Vocabulary::find(std::string_view word, uint64_t hash) const {
    const size_t at = slot_of(word, hash);
    return tags_[at] ? slots_[at] : kAbsent;
}

uint32_t Vocabulary::add(std::string_view word) {
    if (const uint32_t known = find(word); known != kAbsent) return known;
    uint32_t first = uint32_t(size());
    starts_.push_back(letters_.append(word).size());
    if (3 * size() > slots_.size()) {
        slots_.resize(4 * slots_.size()), tags_.assign(slots_.size(), 0), first = 0;
    }
    for (uint32_t number = first; number < size(); ++number) {
        const uint64_t hash = hash_of((*this)[number]);
        const size_t at = slot_of((*this)[number], hash);
        slots_[at] = number, tags_[at] = tag_of(hash);
    }
    return uint32_t(size() - 1);
}

void Vocabulary::sort() {
    // The first bytes, as a number, settle nearly every comparison.
    std::vector<std::pair<uint64_t, uint32_t>> keys(size());
    for (uint32_t number = 0; number < size(); ++number) {
        const std::string_view word = (*this)[number];
        uint64_t key = 0;
        for (size_t at = 0; at < 8; ++at) key = key << 8 | uint8_t(at < word.size() ? word[at] : 0);
        keys[number] = {key, number};
    }
    std::sort(keys.begin(), keys.end(), [&](const auto& a, const auto& b) {
        return a.first != b.first ? a.first < b.first : (*this)[a.second] < (*this)[b.second];
    });
    sorted_.clear();
    for (const auto& key : keys) sorted_.push_back(key.second);
}

std::vector<Variant> Vocabulary::variants(std::string_view word, Reach reach) const {
    std::vector<Variant> found;
    if (reach == Reach::kRespelt) reach = Reach::kExact;
    const bool guesses = is_guess(reach);
    if (const uint32_t same = find(word); same != kAbsent && !guesses)
        found.push_back({same, kSame});
    const bool is_number = all_are(word, [](char c) { return c >= '0' && c <= 'Z'; });
    if (reach == Reach::kExact || word.size() < kShortestRoot || is_number) return found;

    if (reach == Reach::kTypos) return add_typos(word, reach, found), found;

    const bool grows = reach != Reach::kForms && word.size() + guesses >= kShortestPrefix;
    const std::string_view root = word.substr(0, guesses ? word.size() : shortest_root(word));
    auto next = std::partition_point(sorted_.begin(), sorted_.end(),
                                     [&](uint32_t other) { return (*this)[other] < root; });
    for (; next != sorted_.end() && starts_with((*this)[*next], root); ++next) {
        const std::string_view other = (*this)[*next];
        if (other == word) continue;
        if (are_forms(word, other)) {
            if (!guesses) found.push_back({*next, kOtherForm});
        } else if (grows && starts_with(other, word)) {
            found.push_back({*next, guesses ? kGuess : kLongerWord});
        }
    }
    if (guesses) add_typos(word, reach, found);
    return found;
}

// One letter more, less or changed, or two swapped.
void Vocabulary::add_typos(std::string_view word, Reach reach, std::vector<Variant>& found) const {
    const bool is_plain = all_are(word, [](char c) { return c >= 'a' && c <= 'z'; });
    if (!is_plain || word.size() < kShortestTypo) return;
    const size_t first = found.size();
    const auto attempt = [&](const std::string& other, uint64_t hash) {
        const uint32_t number = find(other, hash);
        if (number == kAbsent || other == word) return;
        if (reach == Reach::kGuesses && (starts_with(other, word) || are_forms(word, other)))
            return;
        const auto is_same = [&](const Variant& variant) { return variant.word == number; };
        if (std::none_of(found.begin() + first, found.end(), is_same))
            found.push_back({number, kGuess});
    };
    std::string changed, longer;
    for (size_t at = 0; at < word.size(); ++at) {
        changed.assign(word).erase(at, 1);
        attempt(changed, hash_of(changed));
        if (at + 1 < word.size()) {
            changed.assign(word);
            std::swap(changed[at], changed[at + 1]);
            attempt(changed, hash_of(changed));
        }
        changed.assign(word)[at] = 0, longer.assign(word).insert(at, 1, 0);
        const uint64_t of_changed = hash_of(changed), of_longer = hash_of(longer);
        uint64_t power = 1;
        for (size_t after = at; after < word.size(); ++after) power *= kBase;
        for (char letter = 'a'; letter <= 'z'; ++letter) {
            changed[at] = longer[at] = letter;
            attempt(changed, of_changed + letter * power);
            attempt(longer, of_longer + letter * power * kBase);
        }
    }
}

}  // namespace hashweave
