#include "likeness/agreement.h"

#include <bitset>
#include <cmath>

namespace hashweave {
namespace {

using Span = Wording::Span;
using Use = Wording::Use;

// Only so many words of a value are tried in other spellings, and so many letters for edits.
constexpr size_t kMostRespelled = 24, kMostLetters = 400, kMostEdited = 64;
constexpr float kMoved = 0.9f, kAcronym = 0.8f;
// A slip in a common word recurs. So a spelling that is e^3 times rarer than its like is still one.
constexpr float kSlipsRecur = 3;

uint8_t share(float part, float whole = 1) { return uint8_t(255 * part / whole + 0.5f); }
uint8_t log_byte(float amount) {
    return uint8_t(std::min(48 * std::log(1 + amount) + 0.5f, 255.0f));
}

// Most amounts are whole sixteenths.
const auto kLogOfSixteenths = [] {
    std::array<uint8_t, 4096> found;
    for (size_t at = 0; at < found.size(); ++at) found[at] = log_byte(float(at) / 16);
    return found;
}();

uint8_t logged(float amount) {
    const auto at = uint32_t(int(16 * amount));
    return at < 4096 && float(at) == 16 * amount ? kLogOfSixteenths[at] : log_byte(amount);
}

float mass(const Use& use) { return float(use.rarity) / 16; }

// The same for the same letters in any order.
uint32_t fingerprint(std::string_view letters) {
    uint32_t sum = 0;
    for (const uint8_t letter : letters) {
        const uint32_t mixed = letter * 0x9E3779B1;
        sum += mixed ^ mixed >> 15;
    }
    return sum;
}

// Some words, with a filter that rules most others out at once.
struct WordSet {
    explicit WordSet(Span words) : words(words) {
        for (const Use& use : words) bits.set(use.word % bits.size());
    }
    bool has(uint32_t word) const { return bits[word % bits.size()] && words.has(word); }

    Span words;
    std::bitset<1024> bits;
};

enum class Way : uint8_t { kSpelled, kShortened, kMoved };

// One value of a pair, and how well the other record has each of its words.
struct Side {
    void raise(size_t at, float likeness, Way way) {
        if (likeness > met[at]) met[at] = likeness, ways[at] = way;
    }

    Span words;
    float met[Wording::kMostWords];
    Way ways[Wording::kMostWords];
    char letters[kMostLetters + kLongestWord];
};

// A side's masses, summed by what became of its words.
struct Tally {
    float all = 0, met = 0, met_numbers = 0, known = 0, rarest = 0, shortened = 0, moved = 0;
    int unmet_numbers = 0;
};

}  // namespace

class WordComparer::State {
  public:
    explicit State(const Wording& wording) : of_(wording) {}

    Overlap operator()(size_t first, size_t second, Agreement* found) {
        const WordSet records[2] = {WordSet(of_.texts(first)), WordSet(of_.texts(second))};
        for (size_t column = 0; column < of_.n_columns; ++column) {
            a_.words = of_.cell(first, column), b_.words = of_.cell(second, column);
            const bool is_present = a_.words.size() && b_.words.size();
            found[column] =
                is_present ? agreement(column < of_.n_texts ? records : nullptr) : Agreement{};
        }
        float shared[2] = {}, all[2] = {1e-3f, 1e-3f};
        for (const int own : {0, 1}) {
            for (const Use& use : records[own].words) {
                all[own] += mass(use), shared[own] += records[1 - own].has(use.word) * mass(use);
            }
        }
        const uint8_t shares[2] = {share(shared[0], all[0]), share(shared[1], all[1])};
        return {std::min(shares[0], shares[1]), std::max(shares[0], shares[1]),
                logged(std::min(shared[0], shared[1]))};
    }

  private:
    Word word(const Side& side, size_t at) const { return of_.word(side.words[at].word); }

    Agreement agreement(const WordSet* records) {
        meet(a_, b_, records ? records + 1 : nullptr), meet(b_, a_, records);
        Agreement found{};
        const auto is_same = [](const Use& one, const Use& other) {
            return one.word == other.word;
        };
        if (std::equal(a_.words.begin(), a_.words.end(), b_.words.begin(), b_.words.end(),
                       is_same)) {
            found.unedited_share = found.prefix_share = found.gram_cosine = found.is_anagram = 255;
        } else {
            found.respelled_known = logged(float(respell()));
            join(a_, b_), join(b_, a_);
            if (records) keep_numbers_in_place();
            compare_letters(found);
        }
        Tally inner = tally(a_), outer = tally(b_);
        const auto standing = [](const Tally& one) {
            return std::pair(one.met / one.all, -one.all);
        };
        found.inner_is_first = standing(inner) == standing(outer)  ? 128
                               : standing(inner) > standing(outer) ? 255
                                                                   : 0;
        if (!found.inner_is_first) std::swap(inner, outer);
        // Where they stand equal, the result must still not depend on which came first.
        const auto both = [&](float Tally::* part, uint8_t& of_inner, uint8_t& of_outer) {
            of_inner = logged(inner.*part), of_outer = logged(outer.*part);
            if (found.inner_is_first == 128 && of_inner > of_outer) std::swap(of_inner, of_outer);
        };
        both(&Tally::known, found.inner_known_mass, found.outer_known_mass);
        both(&Tally::rarest, found.inner_rarest, found.outer_rarest);
        found.present = 255;
        found.inner_share = share(inner.met, inner.all);
        found.outer_share = share(outer.met, outer.all);
        found.shared_mass = logged(std::min(inner.met, outer.met));
        found.shared_numbers_mass = logged(std::min(inner.met_numbers, outer.met_numbers));
        found.inner_unmet_mass = logged(inner.all - inner.met);
        found.outer_unmet_mass = logged(outer.all - outer.met);
        found.fewest_numbers = logged(float(std::min(inner.unmet_numbers, outer.unmet_numbers)));
        found.most_numbers = logged(float(std::max(inner.unmet_numbers, outer.unmet_numbers)));
        found.shortened_share = share(inner.shortened + outer.shortened, inner.all + outer.all);
        found.moved_share = share(inner.moved + outer.moved, inner.all + outer.all);
        return found;
    }

    static void meet(Side& own, const Side& other, const WordSet* record) {
        for (size_t at = 0; at < own.words.size(); ++at) {
            const uint32_t number = own.words[at].word;
            const bool is_there = !record || record->has(number);
            const bool is_here = is_there && other.words.has(number);
            own.met[at] = is_here ? 1 : record && is_there ? kMoved : 0;
            own.ways[at] = is_here ? Way::kSpelled : Way::kMoved;
        }
    }

    // Each word that the other value lacks takes the likeliest of those that this one lacks.
    // Returns `Agreement::respelled_known`.
    int respell() {
        size_t open[2][kMostRespelled], sizes[2] = {};
        for (const int which : {0, 1}) {
            const Side& side = which ? b_ : a_;
            for (size_t at = 0; at < side.words.size() && sizes[which] < kMostRespelled; ++at) {
                if (side.met[at] < 1) open[which][sizes[which]++] = at;
            }
        }
        uint8_t known = 0;
        for (size_t one = 0; one < sizes[0]; ++one) {
            for (size_t other = 0; other < sizes[1]; ++other) {
                const size_t i = open[0][one], j = open[1][other];
                const Likeness alike = word_likeness(word(a_, i), word(b_, j));
                if (!alike.degree) continue;
                const Way way = alike.is_short_form ? Way::kShortened : Way::kSpelled;
                a_.raise(i, alike.degree, way), b_.raise(j, alike.degree, way);
                const float gap = std::abs(mass(a_.words[i]) - mass(b_.words[j]));
                if (alike.is_short_form || gap > kSlipsRecur) continue;
                known = std::max(known, std::min(a_.words[i].elsewhere, b_.words[j].elsewhere));
            }
        }
        return known;
    }

    // One word for several: all the letters or the initials of a run, or any two words together.
    void join(Side& own, Side& other) const {
        const size_t n_other = std::min(other.words.size(), kMostRespelled);
        if (n_other < 2) return;
        for (size_t at = 0; at < std::min(own.words.size(), kMostRespelled); ++at) {
            const std::string_view whole = word(own, at).text;
            for (size_t start = 0; start < n_other && own.met[at] < 1; ++start) {
                const std::string_view head = word(other, start).text;
                if (head[0] != whole[0]) continue;
                for (const bool by_initials : {false, true}) {
                    size_t done = 0, stop = start;
                    for (; stop < n_other && done < whole.size(); ++stop) {
                        const auto part = word(other, stop).text.substr(0, by_initials ? 1 : 64);
                        if (whole.substr(done, part.size()) != part) break;
                        done += part.size();
                    }
                    if (done < whole.size() || stop - start < 2) continue;
                    const float alike = by_initials ? kAcronym : 1;
                    const Way way = by_initials ? Way::kShortened : Way::kSpelled;
                    own.raise(at, alike, way);
                    for (size_t each = start; each < stop; ++each) other.raise(each, alike, way);
                }
                if (whole.substr(0, head.size()) != head) continue;
                for (size_t tail = 0; tail < n_other && own.met[at] < 1; ++tail) {
                    if (tail == start || word(other, tail).text != whole.substr(head.size()))
                        continue;
                    own.raise(at, 1, Way::kSpelled);
                    other.raise(start, 1, Way::kSpelled), other.raise(tail, 1, Way::kSpelled);
                }
            }
        }
    }

    // In two values of one pattern, a number meets only the one in its place. So Season 1 Episode 2
    // is not Season 2 Episode 1.
    void keep_numbers_in_place() {
        const size_t size = a_.words.size();
        if (size != b_.words.size()) return;
        size_t n_same = 0;
        for (size_t at = 0; at < size; ++at) n_same += a_.words[at].word == b_.words[at].word;
        for (size_t at = 0; at < size && 3 * n_same >= size; ++at) {
            const Word one = word(a_, at), other = word(b_, at);
            if (one.outline.n_digits == one.text.size() &&
                other.outline.n_digits == other.text.size()) {
                a_.met[at] = b_.met[at] = word_likeness(one, other).degree;
            }
        }
    }

    std::string_view letters_of(Side& side) const {
        if (side.words.size() == 1) return of_.text(side.words[0].word);
        char* end = side.letters;
        for (size_t at = 0; at < side.words.size() && end < side.letters + kMostLetters; ++at) {
            for (const char letter : of_.text(side.words[at].word)) *end++ = letter;
        }
        return {side.letters, size_t(end - side.letters)};
    }

    // A value may be so mistyped that it parts into other words, and a code is no word at all.
    void compare_letters(Agreement& found) {
        std::string_view brief = letters_of(a_), whole = letters_of(b_);
        if (brief.size() > whole.size()) std::swap(brief, whole);
        const size_t shorter = brief.size(), longer = whole.size();
        const size_t start =
            std::mismatch(brief.begin(), brief.end(), whole.begin()).first - brief.begin();
        brief.remove_prefix(start), whole.remove_prefix(start);
        while (!brief.empty() && brief.back() == whole.back()) {
            brief.remove_suffix(1), whole.remove_suffix(1);
        }
        const size_t count = brief.size() <= kMostEdited ? edits(brief, whole) : whole.size();
        found.is_anagram = 255 * (longer == shorter && fingerprint(brief) == fingerprint(whole));
        found.length_gap = logged(float(longer - shorter));
        found.edits = logged(float(count));
        found.unedited_share = share(float(longer - count), float(longer));
        found.prefix_share = share(float(start), float(shorter));
        found.gram_cosine = share(std::min(gram_cosine(), 1.0f));
    }

    // In whole numbers, whose sums do not depend on which value came first.
    float gram_cosine() {
        uint64_t squares[2] = {}, product = 0;
        uint16_t grams[2 * (Wording::kMostGrams + kLongestWord)];
        size_t n_grams = 0;
        for (const int which : {0, 1}) {
            of_.each_gram((which ? b_ : a_).words, [&](uint32_t gram) {
                const uint8_t seen = seen_[gram];
                const uint64_t square = seen >> which & 1 ? 0 : of_.gram_weights[gram];
                squares[which] += square, product += seen * square;
                seen_[gram] = uint8_t(seen | 1 << which), grams[n_grams++] = uint16_t(gram);
            });
        }
        for (size_t at = 0; at < n_grams; ++at) seen_[grams[at]] = 0;
        return float(product) / std::sqrt(float(squares[0] * squares[1]));
    }

    Tally tally(const Side& side) const {
        Tally sums;
        for (size_t at = 0; at < side.words.size(); ++at) {
            const float whole = mass(side.words[at]), met = whole * side.met[at];
            const bool is_number = side.words[at].has_digits;
            sums.all += whole, sums.met += met, sums.met_numbers += is_number * met;
            if (met) {
                sums.shortened += (side.ways[at] == Way::kShortened) * whole;
                sums.moved += (side.ways[at] == Way::kMoved) * whole;
            } else {
                sums.known += (side.words[at].elsewhere > 0) * whole;
                sums.rarest = std::max(sums.rarest, whole), sums.unmet_numbers += is_number;
            }
        }
        return sums;
    }

    const Wording& of_;
    Side a_, b_;
    std::vector<uint8_t> seen_ = std::vector<uint8_t>(Wording::kGrams);  // a bit for each side
};

WordComparer::WordComparer(const Wording& wording) : state_(std::make_unique<State>(wording)) {}
WordComparer::~WordComparer() = default;

Overlap WordComparer::operator()(size_t first, size_t second, Agreement* found) {
    return (*state_)(first, second, found);
}

}  // namespace hashweave
