#include "entities/blocking.h"

#include <bitset>
#include <utility>

namespace hashweave {
namespace {

using Use = Wording::Use;

constexpr size_t kQueriesATask = 512, kAhead = 2;
// The most words of a row to look for, and how many rows are scored whole for each one wanted.
constexpr size_t kMostWords = 32, kShortlisted = 2;

// BM25's, for each word of a value that has so many.
uint32_t impact_of(const WordField& field, size_t length) {
    const float frequency = field.weight / (1 - kB + kB * float(length) / field.usual_length);
    return uint32_t(255 * frequency / (frequency + kK1) + 0.999f);
}

// Call `visit` with each word of a row, its column's field and its impact. A word may come twice.
template <class Visit>
void each_use(const Wording& wording, const WordField* fields, size_t row, const Visit& visit) {
    for (size_t column = 0; column < wording.n_columns; ++column) {
        const Wording::Span value = wording.cell(row, column);
        const uint32_t impact = impact_of(fields[column], value.size());
        for (const Use& use : value) visit(use, fields[column], impact);
    }
}

// It keeps its memory from row to row. Scores are whole numbers, which add alike in any order.
class Finder {
  public:
    Finder(const Blocking& index, const BlockingEffort& effort)
        : of_(index), effort_(effort), bits_(bit_width(3 * effort.n_postings)) {}

    void operator()(uint32_t query, int32_t* found) {
        choose_words(query);
        const size_t n_read = read_lists(query);
        if (n_read < words_.size()) {
            keep_best(kShortlisted * effort_.most);
            add_words_from(n_read);
        }
        keep_best(effort_.most);
        std::sort(ranked_.begin(), ranked_.end(), std::greater());
        for (size_t at = 0; at < effort_.most; ++at) {
            const bool is_worth =
                at < ranked_.size() &&
                (at < effort_.fewest || float(ranked_[at] >> 32) >= effort_.least_share * own_score_);
            found[at] = is_worth ? int32_t(row_of(ranked_[at])) : -1;
        }
    }

    // Begin the reads that a later query will need.
    void fetch(uint32_t query, bool lists) const {
        for (const Use& use : of_.wording.cells(query, 0, of_.wording.n_columns)) {
            if (!lists) prefetch(of_.starts + use.word);
            if (lists) prefetch(of_.rows + of_.starts[use.word]);
            if (lists) prefetch(of_.impacts + of_.starts[use.word]);
        }
    }

  private:
    struct Sought {
        uint32_t word, weight, length, place;
    };

    struct Slot {
        uint32_t row = UINT32_MAX, score = 0;
    };

    static uint64_t ranked(uint32_t score, uint32_t row) { return uint64_t{score} << 32 | ~row; }
    static uint32_t row_of(uint64_t ranked) { return ~uint32_t(ranked); }

    // The row's weightiest words that other rows have, from the shortest list on.
    void choose_words(uint32_t query) {
        words_.clear(), own_score_ = 0;
        each_use(of_.wording, of_.fields, query, [&](const Use& use, const WordField& field, uint32_t impact) {
            const uint32_t start = of_.starts[use.word], length = of_.starts[use.word + 1] - start;
            const uint32_t weight = uint32_t(16 * field.weight * use.share) + 1;
            own_score_ += float(weight * impact);
            if (length > 1 || (length && of_.rows[start] != query)) {
                words_.push_back({use.word, weight, length, uint32_t(words_.size())});
            }
        });
        if (words_.size() > kMostWords) {
            std::nth_element(words_.begin(), words_.begin() + kMostWords, words_.end(),
                             [](auto& a, auto& b) {
                                 return std::pair(b.weight, a.place) < std::pair(a.weight, b.place);
                             });
            words_.resize(kMostWords);
        }
        std::sort(words_.begin(), words_.end(), [](auto& a, auto& b) {
            return std::pair(a.length, a.place) < std::pair(b.length, b.place);
        });
    }

    // Score the rows of as many lists as the effort allows, and return how many that is. Only a row
    // with too few neighbors reads the start of a list that is too long.
    size_t read_lists(uint32_t query) {
        size_t n_read = 0, n_filled = 0, left = effort_.n_postings;
        for (; n_read < words_.size() && left; ++n_read) {
            const Sought& word = words_[n_read];
            if (word.length > left && n_filled > effort_.most) break;
            const size_t start = of_.starts[word.word], size = std::min<size_t>(word.length, left);
            for (size_t at = start; at < start + size; ++at) {
                const uint32_t row = of_.rows[at];
                uint32_t place = row * 0x9E3779B1 >> (32 - bits_);
                while (HASHWEAVE_UNLIKELY((slots_[place].row != row) &
                                          (slots_[place].row != UINT32_MAX))) {
                    place = (place + 1) & low_bits(bits_);
                }
                filled_[n_filled] = place, n_filled += slots_[place].row != row;
                slots_[place] = {row, slots_[place].score + word.weight * of_.impacts[at]};
            }
            left -= size;
        }
        ranked_.resize(n_filled);
        size_t n_others = 0;
        for (size_t at = 0; at < n_filled; ++at) {
            const Slot slot = std::exchange(slots_[filled_[at]], Slot{});
            ranked_[n_others] = ranked(slot.score, slot.row), n_others += slot.row != query;
        }
        ranked_.resize(n_others);
        return n_read;
    }

    // The rows come from the rarest word on, so that few get past the first ones.
    void keep_best(size_t count) {
        if (ranked_.size() <= count) return;
        const auto first = ranked_.begin(), last = first + count;
        std::make_heap(first, last, std::greater());
        for (auto other = last; other != ranked_.end(); ++other) {
            if (*other < *first) continue;
            std::pop_heap(first, last, std::greater());
            last[-1] = *other;
            std::push_heap(first, last, std::greater());
        }
        ranked_.resize(count);
    }

    // The words whose lists were not read are looked for in the rows themselves.
    void add_words_from(size_t first) {
        const Wording& wording = of_.wording;
        std::bitset<256> maybe;
        for (size_t at = first; at < words_.size(); ++at) maybe.set(words_[at].word % 256);
        for (const uint64_t one : ranked_) prefetch(wording.starts + row_of(one) * wording.n_columns);
        for (const uint64_t one : ranked_) prefetch(wording.cell(row_of(one), 0).first);
        for (uint64_t& one : ranked_) {
            uint32_t impacts[kMostWords];
            std::fill(impacts + first, impacts + words_.size(), 0);
            const uint32_t* const starts = wording.starts + row_of(one) * wording.n_columns;
            for (size_t at = starts[0], column = 0; at < starts[wording.n_columns]; ++at) {
                const Use& use = wording.uses[at];
                if (!maybe[use.word % 256]) continue;
                while (at >= starts[column + 1]) ++column;
                for (size_t each = first; each < words_.size(); ++each) {
                    if (words_[each].word != use.word) continue;
                    const size_t length = starts[column + 1] - starts[column];
                    impacts[each] = std::max(impacts[each], impact_of(of_.fields[column], length));
                }
            }
            for (size_t each = first; each < words_.size(); ++each) {
                one += uint64_t{words_[each].weight * impacts[each]} << 32;
            }
        }
    }

    const Blocking& of_;
    const BlockingEffort effort_;
    const uint32_t bits_;
    float own_score_ = 0;
    std::vector<Sought> words_;
    std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << bits_);
    std::vector<uint32_t> filled_ = std::vector<uint32_t>(effort_.n_postings + 1);
    std::vector<uint64_t> ranked_;
};

}  // namespace

WordLists list_words(const Wording& wording, const WordField* fields, const uint8_t* is_target,
                     Job& job) {
    struct List {
        uint32_t last_row = UINT32_MAX, end = 0;
    };
    std::vector<List> lists(wording.n_words);
    const auto each_entry = [&](const auto& visit) {
        for (uint32_t row = 0; row < wording.n_rows; ++row) {
            if (row % 4096 == 0) job.poll();
            if (!is_target[row]) continue;
            each_use(wording, fields, row, [&](const Use& use, const WordField&, uint32_t impact) {
                List& list = lists[use.word];
                const bool is_new = std::exchange(list.last_row, row) != row;
                visit((list.end += is_new) - 1, row, uint8_t(impact), is_new);
            });
        }
    };
    each_entry([](auto...) {});
    WordLists found{Buffer<uint32_t>(wording.n_words + 1), {}, {}};
    found.starts[0] = 0;
    for (size_t word = 0; word < wording.n_words; ++word) {
        found.starts[word + 1] = found.starts[word] + lists[word].end;
        lists[word] = {UINT32_MAX, found.starts[word]};
    }
    found.rows = Buffer<uint32_t>(found.starts[wording.n_words]);
    found.impacts = Buffer<uint8_t>(found.rows.size());
    each_entry([&](size_t at, uint32_t row, uint8_t impact, bool is_new) {
        found.rows[at] = row;
        found.impacts[at] = is_new ? impact : std::max(impact, found.impacts[at]);
    });
    return found;
}

void find_neighbors(const Blocking& index, const int32_t* queries, size_t n_queries,
                    const BlockingEffort& effort, int32_t* found, Job& job) {
    job.run(divide_up(n_queries, kQueriesATask), job.threads_for(4000.0 * double(n_queries)),
            [&](size_t task) {
                Finder finder(index, effort);
                const size_t last = std::min(n_queries, (task + 1) * kQueriesATask);
                for (size_t at = task * kQueriesATask; at < last; ++at) {
                    if (at + kAhead < last) {
                        finder.fetch(queries[at + kAhead], false);
                        finder.fetch(queries[at + 1], true);
                    }
                    finder(queries[at], found + at * effort.most);
                }
            });
}

}  // namespace hashweave
