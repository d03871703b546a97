// The tokens of a row of cleaned text, as 32-bit hashes with weights.
//
// Stored codes depend on these rules. tests/features/text/plain.py states them in Python.
#pragma once

#include <array>

#include "text/cleaning.h"

namespace hashweave {

// Which tokens there are besides the words.
enum Rules : uint32_t {
    kGrams = 1,  // every run of three and of four characters
    kRuns = 2,   // those in each word, its initial, and light ones across words
    kStems = 4,  // each word's start and end
    kNames = 8,  // each word with the initial of one near it, and its consonants
};

// A column, and for scripts other than Latin a second spelling of it, which counts half.
struct Text {
    std::vector<std::string_view> rows, latin;
    uint32_t rules = 0;
};

// Weights are counted in quarters.
constexpr uint32_t kFull = 4, kLight = 2, kInitial = 28;

using Points = std::u32string_view;

namespace tokens {

constexpr uint32_t kBase = 0x01000193;
constexpr auto kPowers = [] {
    std::array<uint32_t, 64> powers{};
    uint32_t power = 1;
    for (uint32_t& each : powers) each = power *= 0x9E3779B1;
    return powers;
}();

inline uint32_t word_hash(Points word) {
    uint32_t hash = 0;
    for (size_t at = 0; at < word.size(); ++at) hash += word[at] * kPowers[at & 63];
    return hash;
}

// Thai and Lao, Myanmar, Khmer, kana and Han put no space between words.
inline bool is_unspaced(char32_t c) {
    return c >= 0xE00 && (c < 0xF00 || (c >= 0x1000 && c < 0x10A0) || (c >= 0x1780 && c < 0x1800) ||
                          (c >= 0x3040 && c < 0xA000) || (c >= 0x20000 && c < 0x32400));
}

// What stands between spaces.
template <class Visit>
void each_span(Points text, const Visit& visit) {
    for (size_t start = 1, stop; start < text.size(); start = stop + 1) {
        for (stop = start; text[stop] != kSpace;) ++stop;
        visit(text.substr(start, stop - start));
    }
}

// Each word. In a script without spaces that is each character, and `pair` gets each two of them.
template <class Word, class Pair>
void each_word(Points text, const Word& word, const Pair& pair) {
    for (size_t start = 1, stop; start < text.size(); start = stop + (text[stop] == kSpace)) {
        stop = start + 1;
        if (!is_unspaced(text[start])) {
            while (text[stop] != kSpace && !is_unspaced(text[stop])) ++stop;
        } else if (is_unspaced(text[stop])) {
            pair(text.substr(start, 2));
        }
        word(text.substr(start, stop - start));
    }
}

template <class Emit>
void grams(Points text, const Emit& emit) {
    for (size_t at = 0; at + 2 < text.size(); ++at) {
        const uint32_t three = (text[at] * kBase + text[at + 1]) * kBase + text[at + 2];
        emit(three, kFull);
        if (at + 3 < text.size()) emit(three * kBase + text[at + 3], kFull);
    }
}

// Runs across words leave the space out, so that 16 GB meets 16GB, and Wi-Fi WiFi.
template <class Emit>
void runs(Points text, const Emit& emit) {
    uint32_t earlier[3] = {};  // the hashes of the last one, two and three letters so far
    size_t n_earlier = 0;
    each_span(text, [&](Points word) {
        const Points padded(word.data() - 1, word.size() + 2);
        emit(kSpace * kBase + word[0], kFull);
        grams(padded, emit);
        const auto pass = [&](char32_t letter) {
            earlier[2] = earlier[1] * kBase + letter, earlier[1] = earlier[0] * kBase + letter;
            earlier[0] = letter;
        };
        for (size_t at = 0; at < 3 && at < word.size(); ++at, ++n_earlier) {
            if (at < 2 && n_earlier >= 2) emit(earlier[1] * kBase + word[at], kLight);
            if (n_earlier >= 3) emit(earlier[2] * kBase + word[at], kLight);
            pass(word[at]);
        }
        if (word.size() <= 3) return;
        for (size_t left = 3; left > 0; --left) pass(word[word.size() - left]);
    });
}

template <class Emit>
void stems(Points text, const Emit& emit) {
    constexpr size_t kStem = 5, kEnding = 4;
    each_span(text, [&](Points word) {
        const size_t size = word.size(), singular = size - (size > 3 && word.back() == U's');
        uint32_t head = 1, tail = 2;
        for (size_t at = 0; at < singular && at < kStem; ++at) head = head * kBase + word[at];
        if (size > 2) emit(head, kFull);
        if (size <= kStem) return;
        for (size_t at = 1; at <= kEnding; ++at) tail = tail * kBase + word[size - at];
        emit(tail, kLight);
    });
}

template <class Emit>
void name_parts(Points text, const Emit& emit) {
    Points before[2];
    const auto with_initial = [&](Points whole, Points other) {
        if (whole.size() == 1) return;
        emit(word_hash(whole) * kBase + other[0], other.size() == 1 ? kInitial : kFull);
    };
    each_span(text, [&](Points word) {
        for (const Points near : before) {
            if (!near.empty()) with_initial(word, near), with_initial(near, word);
        }
        before[1] = before[0], before[0] = word;
        uint32_t consonants = 0, count = 0;
        for (size_t at = 0; at < word.size(); ++at) {
            const bool is_vowel = Points(U"aeiouwy").find(word[at]) != Points::npos;
            if (is_vowel || (at && word[at] == word[at - 1])) continue;
            consonants += word[at] * kPowers[count++ & 63];
        }
        if (count > 1) emit(consonants * kBase, kFull);
    });
}

}  // namespace tokens

// Call `emit(hash, weight)` for each token of a row.
template <class Emit>
void each_token(const Text& column, size_t row, Cleaner& clean, const Emit& emit) {
    for (uint32_t second = 0; second <= !column.latin.empty(); ++second) {
        const Points text = clean(second ? column.latin[row] : column.rows[row]);
        const auto weighed = [&](uint32_t hash, uint32_t weight) { emit(hash, weight >> second); };
        tokens::each_word(
            text, [&](Points word) { weighed(tokens::word_hash(word), kFull); },
            [&](Points pair) { weighed(pair[0] * tokens::kBase + pair[1], kFull); });
        if (column.rules & kGrams) tokens::grams(text, weighed);
        if (column.rules & kRuns) tokens::runs(text, weighed);
        if (column.rules & kStems) tokens::stems(text, weighed);
        if (column.rules & kNames) tokens::name_parts(text, weighed);
    }
}

}  // namespace hashweave
