#include "likeness/comparison.h"

#include <cmath>

namespace hashweave {
namespace {

constexpr size_t kPairsATask = 2048, kAhead = 4;
// `Agreement::edits` of one edit and of two, which are a slip in a code and in a text.
constexpr uint8_t kSlip[] = {33, 53};

Level level_of(const Terms& terms) {
    const Agreement& words = terms.words;
    if (!words.present) return kMissing;
    if (terms.equal) return kEqual;
    const bool are_known = words.inner_known_mass && words.outer_known_mass;
    const bool differs = (are_known || words.fewest_numbers) && words.shared_mass;
    if (differs && terms.likeness > 100) return kContrast;
    if (words.inner_share > 215 && words.outer_share <= 215) return kContained;
    return terms.likeness < 64    ? kDifferent
           : terms.likeness < 140 ? kFaint
           : terms.likeness < 190 ? kAlike
                                  : kNear;
}

class Comparer {
  public:
    Comparer(const Compared& table, const PairsToCompare& pairs)
        : of_(table), pairs_(pairs), width_(table.wording.n_columns), by_words_(table.wording) {}

    void operator()(size_t pair, const Comparisons& found) {
        fetch_after(pair);
        const size_t first = pairs_.first[pair], second = pairs_.second[pair];
        Terms* const terms = found.terms + pair * width_;
        found.overlaps[pair] = by_words_(first, second, agreements_.data());
        for (size_t column = 0; column < width_; ++column) {
            terms[of_.sources[column]] = terms_of(pair, column);
        }
        std::fill(implied_.begin(), implied_.end(), 0);
        for (size_t source = 0; source < width_; ++source) {
            if (!terms[source].equal) continue;
            const float* const own = of_.implications + source * width_;
            for (size_t other = 0; other < width_; ++other) implied_[other] += own[other];
        }
        float total = 0, held = 0;
        for (size_t source = 0; source < width_; ++source) {
            Terms& own = terms[source];
            found.levels[pair * width_ + source] = level_of(own);
            if (!own.words.present) continue;
            // The eighth norm stands in for the greatest.
            const float surest = std::sqrt(std::sqrt(std::sqrt(implied_[source])));
            own.implied = uint8_t(255 * std::min(surest, 1.0f));
            const int alike = std::max(own.words.gram_cosine, own.nearness) + own.likeness;
            total += of_.weights[source] * float(alike), held += of_.weights[source];
        }
        found.likeness[pair] = total / 255 / (0.6f + 1.4f * held);
    }

  private:
    // A row's words lie four reads away, so each read is begun some pairs before the next.
    void fetch_after(size_t pair) const {
        if (pair + 4 * kAhead >= pairs_.size) return;
        const Wording& words = of_.wording;
        const auto row = [&](size_t steps) { return size_t(pairs_.second[pair + steps * kAhead]); };
        const auto uses = [&](size_t steps) { return words.cells(row(steps), 0, width_); };
        const size_t cell = row(4) * width_;
        for (const size_t at : {cell, cell + width_}) {
            prefetch(words.starts + at), prefetch(of_.keys + at), prefetch(of_.counts + at);
        }
        prefetch(uses(3).first), prefetch(uses(3).last);
        for (const auto& use : uses(2)) prefetch(words.entries + use.word);
        for (const auto& use : uses(1)) prefetch(words.letters + words.entries[use.word].start);
    }

    Terms terms_of(size_t pair, size_t column) const {
        const size_t source = of_.sources[column];
        const size_t first = pairs_.first[pair], second = pairs_.second[pair];
        const int nearness = pairs_.nearness[source] ? pairs_.nearness[source][pair] : -1;
        Terms found{};
        Agreement& words = found.words = agreements_[column];
        if (!words.present && nearness < 0) return found;
        const size_t one = first * width_ + source, other = second * width_ + source;
        const bool is_text = column < of_.wording.n_texts;
        const bool is_respaced = is_text && words.unedited_share == 255 && !words.fewest_numbers;
        const int by_letters = words.edits <= kSlip[is_text] ? words.unedited_share : 0;
        const int by_words = words.inner_share / 2 + words.outer_share / 2;
        words.present = 255;
        if ((first < of_.n_right) == (second < of_.n_right)) words.inner_is_first = 128;
        found.equal = of_.keys[one] == of_.keys[other] || is_respaced ? 255 : 0;
        found.nearness = uint8_t(std::max(nearness, 0));
        found.likeness =
            found.equal ? 255 : std::min(std::max({by_words, by_letters, nearness}), 245);
        found.surprise = of_.surprise[256 * source + found.likeness];
        found.rarer_count = std::min(of_.counts[one], of_.counts[other]);
        found.commoner_count = std::max(of_.counts[one], of_.counts[other]);
        return found;
    }

    const Compared& of_;
    const PairsToCompare& pairs_;
    const size_t width_;
    WordComparer by_words_;
    std::vector<Agreement> agreements_ = std::vector<Agreement>(width_);
    std::vector<float> implied_ = std::vector<float>(width_);
};

}  // namespace

void compare(const Compared& table, const PairsToCompare& pairs, const Comparisons& found,
             Job& job) {
    const double cost = 200.0 * double(pairs.size * table.wording.n_columns);
    job.run(divide_up(pairs.size, kPairsATask), job.threads_for(cost), [&](size_t task) {
        Comparer comparer(table, pairs);
        const size_t last = std::min(pairs.size, (task + 1) * kPairsATask);
        for (size_t pair = task * kPairsATask; pair < last; ++pair) comparer(pair, found);
    });
}

}  // namespace hashweave
