#include "likeness/wording.h"

#include <cmath>

namespace hashweave {
namespace {

// A column repeats another if it has this share of the other's words, in so many sampled rows.
constexpr float kRepeated = 0.7f;
constexpr size_t kSampledRows = 2000;
// Among so few words, one that comes twice is meant twice, as in 1 1 or A A Milne.
constexpr size_t kFewWords = 6;

// Above 0, even for what comes several times in every row.
float rarity(size_t count, size_t n_rows) {
    return std::log((float(n_rows) + 1) / (float(std::min(count, n_rows)) + 0.5f)) + 0.25f;
}

// A space counts only between two digits.
uint64_t hash_of(Points text) {
    if (text.size() < 2) return 0;
    uint64_t hash = 0xCBF29CE484222325;
    const auto is_digit = [&](size_t at) { return at < text.size() && text[at] - U'0' < 10; };
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == U' ' && !(is_digit(at - 1) && is_digit(at + 1))) continue;
        hash = ((hash ^ text[at]) * 0x9E3779B97F4A7C15) ^ hash >> 29;
    }
    return hash | 1;
}

}  // namespace

void Wording::add(const std::vector<Text>& texts, size_t n_rows, uint64_t* keys, Job& job) {
    WordReader read;
    Cleaner clean;
    for (size_t row = 0; row < n_rows; ++row, job.poll()) {
        for (const Text& text : texts) {
            const size_t start = uses_.size();
            *keys++ = text.rows.empty() ? 0 : hash_of(clean(text.rows[row]));
            if (keys[-1]) {
                read(text, row, [&](std::string_view word) {
                    const Span own{uses_.data() + start, uses_.data() + uses_.size()};
                    if (own.size() == kMostWords) return;
                    const uint32_t number = vocabulary_.add(word = in_digits(word));
                    if (number == outlines_.size()) outlines_.emplace_back(word);
                    if (own.size() < kFewWords || !own.has(number)) uses_.push_back({number});
                });
            }
            starts_.push_back(uses_.size());
        }
    }
}

void Wording::count(const int32_t* rows, size_t size, size_t split, Job& job) {
    drop_words_of(repeated_columns(rows, size));
    for (size_t column = 0; column < n_columns_; ++column, job.poll()) {
        count_column(column, rows, size, split);
    }
    std::vector<uint32_t> counts(kGrams);
    for (size_t at = 0; at < size; ++at, job.poll()) {
        for (size_t column = 0; column < n_texts_; ++column) {
            each_gram(cell(rows[at], column), [&](uint32_t gram) { ++counts[gram]; });
        }
    }
    for (size_t gram = 0; gram < kGrams; ++gram) {
        gram_rarities_[gram] = rarity(counts[gram], size);
    }
}

// By column, the others whose words it repeats, as a full name does the surname's. Of two columns
// that mostly hold the same words, the one with fewer keeps them.
std::vector<std::vector<size_t>> Wording::repeated_columns(const int32_t* rows, size_t size) const {
    const size_t n = n_texts_;
    std::vector<float> shares(n * n), counts(n * n);
    for (size_t at = 0; at < size; at += size / kSampledRows + 1) {
        for (size_t pair = 0; pair < n * n; ++pair) {
            const Span own = cell(rows[at], pair / n), other = cell(rows[at], pair % n);
            if (!own.size() || !other.size()) continue;
            const auto is_there = [&](const Use& use) { return other.has(use.word); };
            shares[pair] += float(std::count_if(own.begin(), own.end(), is_there)) / own.size();
            ++counts[pair];
        }
    }
    const auto share = [&](size_t of, size_t in) {
        return shares[of * n + in] / (counts[of * n + in] + 1);
    };
    std::vector<std::vector<size_t>> repeated(n_columns_);
    for (size_t wide = 0; wide < n; ++wide) {
        for (size_t narrow = 0; narrow < n; ++narrow) {
            const float held = share(narrow, wide), back = share(wide, narrow);
            if (held >= kRepeated && (held > back || (held == back && narrow < wide))) {
                repeated[wide].push_back(narrow);
            }
        }
    }
    return repeated;
}

void Wording::drop_words_of(const std::vector<std::vector<size_t>>& repeated) {
    std::vector<Use> kept;
    std::vector<size_t> starts{0};
    kept.reserve(uses_.size()), starts.reserve(starts_.size());
    for (size_t row = 0; row < n_rows(); ++row) {
        for (size_t column = 0; column < n_columns_; ++column) {
            for (const Use& use : cell(row, column)) {
                const auto has = [&](size_t other) { return cell(row, other).has(use.word); };
                if (std::none_of(repeated[column].begin(), repeated[column].end(), has)) {
                    kept.push_back(use);
                }
            }
            starts.push_back(kept.size());
        }
    }
    uses_.swap(kept), starts_.swap(starts);
}

void Wording::count_column(size_t column, const int32_t* rows, size_t size, size_t split) {
    std::vector<std::array<uint32_t, 2>> counts(vocabulary_.size());  // before the split, and after
    for (size_t at = 0; at < size; ++at) {
        for (const Use& use : cell(rows[at], column)) ++counts[use.word][size_t(rows[at]) >= split];
    }
    for (size_t row = 0; row < n_rows(); ++row) {
        const size_t place = row * n_columns_ + column;
        for (size_t at = starts_[place]; at < starts_[place + 1]; ++at) {
            const auto [before, after] = counts[uses_[at].word];
            const uint32_t others = !split ? std::max(after, 1u) - 1 : row < split ? after : before;
            uses_[at].rarity = uint8_t(std::min(16 * rarity(before + after, size) + 0.5f, 255.0f));
            uses_[at].elsewhere = uint8_t(std::min(others, 255u));
        }
    }
}

}  // namespace hashweave
