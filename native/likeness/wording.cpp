#include "likeness/wording.h"

#include <algorithm>
#include <cmath>

namespace hashweave {
namespace {

constexpr size_t kPairsATask = 512;
// A value's first different words stand for it, and only so many are tried in other spellings.
constexpr size_t kMostWords = 200, kMostRespelled = 24, kLongestRetyped = 24;
constexpr float kElsewhere = 0.9f, kAcronym = 0.8f;

}  // namespace

bool Wording::Span::has(uint32_t word) const { return std::find(first, last, word) != last; }

void Wording::add(const std::vector<Text>& texts, size_t n_rows, Job& job) {
    WordReader read;
    std::vector<std::vector<uint32_t>> cells(n_columns());
    for (size_t row = 0; row < n_rows; ++row, job.poll()) {
        for (size_t column = 0; column < n_columns(); ++column) {
            std::vector<uint32_t>& own = cells[column];
            own.clear();
            if (texts[column].rows.empty()) continue;
            read(texts[column], row, [&](std::string_view word) {
                if (own.size() == kMostWords) return;
                const uint32_t number = vocabulary_.add(word);
                if (number == outlines_.size()) {
                    outlines_.emplace_back(word), rarities_.push_back(lexicon_.rarity_of(word));
                }
                if (std::find(own.begin(), own.end(), number) == own.end()) own.push_back(number);
            });
        }
        for (size_t column = 0; column < n_columns(); ++column) {
            for (const uint32_t word : cells[column]) {
                const auto has = [&](uint32_t other) {
                    return std::count(cells[other].begin(), cells[other].end(), word) != 0;
                };
                const auto& repeats = columns_[column].repeats;
                if (std::none_of(repeats.begin(), repeats.end(), has)) words_.push_back(word);
            }
            starts_.push_back(words_.size());
        }
    }
}

uint32_t Wording::key(size_t row, size_t column) const {
    uint32_t hash = 0x811C9DC5;
    for (const uint32_t word : cell(row, column)) {
        for (const uint8_t letter : vocabulary_[word]) hash = (hash ^ letter) * 0x01000193;
    }
    return cell(row, column).size() ? std::max(hash, 1u) : 0;
}

std::vector<float> Wording::overlaps() const {
    const size_t n = n_columns();
    std::vector<float> shares(n * n), counts(n * n);
    for (size_t row = 0; row < n_rows(); ++row) {
        for (size_t pair = 0; pair < n * n; ++pair) {
            const Span own = cell(row, pair / n), other = cell(row, pair % n);
            if (!own.size() || !other.size()) continue;
            const auto is_there = [&](uint32_t word) { return other.has(word); };
            shares[pair] += float(std::count_if(own.begin(), own.end(), is_there)) / own.size();
            ++counts[pair];
        }
    }
    for (size_t pair = 0; pair < n * n; ++pair) shares[pair] /= counts[pair] + 1;
    return shares;
}

// It keeps its memory from pair to pair.
class Wording::Comparer {
  public:
    explicit Comparer(const Wording& wording) : of_(wording) {}

    Agreement operator()(size_t first, size_t second, size_t column) {
        Side a{of_.cell(first, column), met_[0]}, b{of_.cell(second, column), met_[1]};
        if (!a.words.size() || !b.words.size()) return {NAN, NAN, NAN, NAN};
        if (std::equal(a.words.begin(), a.words.end(), b.words.begin(), b.words.end())) {
            std::fill_n(a.met, a.words.size(), 1.0f);
            return {1, 1, weight(a, true), 0};
        }
        meet(a, b, of_.record(second)), meet(b, a, of_.record(first));
        respell(a, b);
        join(a, b), join(b, a);
        const float shared[2] = {weight(a, true), weight(b, true)};
        const float shares[2] = {shared[0] / weight(a, false), shared[1] / weight(b, false)};
        Agreement found{std::min(shares[0], shares[1]), std::max(shares[0], shares[1]),
                        std::min(shared[0], shared[1]), 0};
        const bool is_code = of_.columns_[column].is_code;
        const bool lone = a.words.size() == 1 && b.words.size() == 1;
        found.clash = !is_code && lacks_number(a) && lacks_number(b);
        if (found.least < 1 && (lone || !found.clash)) retype(a, b, found);
        return found;
    }

  private:
    struct Side {
        Span words;
        float* met;  // by word, how well the other record has it
    };

    Word word(uint32_t number) const { return {of_.vocabulary_[number], of_.outlines_[number]}; }

    float weight(Side side, bool only_met) const {
        float total = 0;
        for (size_t at = 0; at < side.words.size(); ++at) {
            total += of_.rarities_[side.words.first[at]] * (only_met ? side.met[at] : 1);
        }
        return total;
    }

    bool lacks_number(Side side) const {
        for (size_t at = 0; at < side.words.size(); ++at) {
            if (!side.met[at] && of_.outlines_[side.words.first[at]].n_digits) return true;
        }
        return false;
    }

    static void meet(Side own, Side other, Span record) {
        for (size_t at = 0; at < own.words.size(); ++at) {
            const uint32_t number = own.words.first[at];
            own.met[at] = other.words.has(number) ? 1 : record.has(number) ? kElsewhere : 0;
        }
    }

    // Each word that the other value lacks takes the likeliest of those that this one lacks.
    void respell(Side a, Side b) const {
        size_t open[2][kMostRespelled], sizes[2] = {};
        for (const int which : {0, 1}) {
            const Side side = which ? b : a;
            for (size_t at = 0; at < side.words.size() && sizes[which] < kMostRespelled; ++at) {
                if (side.met[at] < 1) open[which][sizes[which]++] = at;
            }
        }
        for (size_t one = 0; one < sizes[0]; ++one) {
            for (size_t other = 0; other < sizes[1]; ++other) {
                const size_t i = open[0][one], j = open[1][other];
                const float alike = word_likeness(word(a.words.first[i]), word(b.words.first[j]));
                a.met[i] = std::max(a.met[i], alike), b.met[j] = std::max(b.met[j], alike);
            }
        }
    }

    // One word for several in a row: all of their letters, or their initials.
    void join(Side own, Side other) const {
        const size_t n_other = std::min(other.words.size(), kMostRespelled);
        for (size_t at = 0; at < std::min(own.words.size(), kMostRespelled); ++at) {
            const std::string_view whole = of_.vocabulary_[own.words.first[at]];
            for (size_t start = 0; start + 1 < n_other && own.met[at] < 1; ++start) {
                if (of_.vocabulary_[other.words.first[start]][0] != whole[0]) continue;
                for (const bool by_initials : {false, true}) {
                    size_t done = 0, stop = start;
                    for (; stop < n_other && done < whole.size(); ++stop) {
                        const std::string_view part =
                            of_.vocabulary_[other.words.first[stop]].substr(0,
                                                                            by_initials ? 1 : 64);
                        if (whole.substr(done, part.size()) != part) break;
                        done += part.size();
                    }
                    if (done < whole.size() || stop - start < 2) continue;
                    const float alike = by_initials ? kAcronym : 1;
                    own.met[at] = std::max(own.met[at], alike);
                    for (size_t each = start; each < stop; ++each) {
                        other.met[each] = std::max(other.met[each], alike);
                    }
                }
            }
        }
    }

    // Short values may be so mistyped that they part into other words.
    void retype(Side a, Side b, Agreement& found) {
        for (const int which : {0, 1}) {
            letters_[which].clear();
            for (const uint32_t number : (which ? b : a).words) {
                if (letters_[which].append(of_.vocabulary_[number]).size() > kLongestRetyped)
                    return;
            }
        }
        const float alike = edit_likeness(letters_[0], letters_[1]);
        if (2 * alike <= found.least + found.most) return;
        found.least = found.most = alike;
    }

    const Wording& of_;
    float met_[2][kMostWords];
    std::string letters_[2];
};

void Wording::compare(const int32_t* first, const int32_t* second, size_t n_pairs, Agreement* found,
                      Job& job) const {
    const double cost = 100.0 * double(n_pairs * words_.size()) / double(n_rows() + 1);
    job.run(divide_up(n_pairs, kPairsATask), job.threads_for(cost), [&](size_t task) {
        Comparer compare(*this);
        const size_t last = std::min(n_pairs, (task + 1) * kPairsATask);
        for (size_t pair = task * kPairsATask; pair < last; ++pair) {
            // In one order, so that not even rounding depends on which was given first.
            const auto [one, other] = std::minmax(first[pair], second[pair]);
            for (size_t column = 0; column < n_columns(); ++column) {
                found[pair * n_columns() + column] = compare(one, other, column);
            }
        }
    });
}

}  // namespace hashweave
