#include "entities/blocking.h"

#include <bitset>
#include <numeric>
#include <tuple>
#include <utility>

namespace hashweave {
namespace {

using Use = Wording::Use;

constexpr size_t kQueriesATask = 512, kRowsBetweenPolls = 4096;
// The most words of a row to look for, and how many rows are scored whole for each one wanted.
constexpr size_t kMostWords = 32, kShortlisted = 2;
// A word of more rows is common. So many of a row's least common ones are listed in pairs, and so
// many are sought in pairs.
constexpr uint32_t kCommon = 64;
constexpr size_t kListedInPairs = 4, kSoughtInPairs = 5;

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

// The least common of a row's common words.
class CommonWords {
  public:
    CommonWords(const RowLists& lists, Wording::Span row, size_t most) {
        for (const Use& use : row) {
            const uint32_t length = lists.length(use.word);
            const auto is_same = [&](const Common& other) { return other.word == use.word; };
            if (length <= kCommon || std::any_of(words_, words_ + size_, is_same)) continue;
            size_t at = size_;
            for (; at && words_[at - 1].length > length; --at) words_[at] = words_[at - 1];
            words_[at] = {use.word, length, 0}, size_ = std::min(size_ + 1, most);
        }
        // A word's number depends on the order of the file, but its list does not.
        for (Common* own = words_; own < words_ + size_; ++own) {
            const uint32_t* const rows = lists.rows + lists.starts[own->word];
            own->hash = mixed(mixed(uint64_t{rows[0]} << 32 | rows[kCommon]) + own->length);
        }
    }

    // Call `visit` with the two words of each pair, its key and its byte.
    template <class Visit>
    void each_pair(size_t n_keys, const Visit& visit) const {
        for (size_t one = 0; one < size_; ++one) {
            for (size_t other = 0; other < one; ++other) {
                const uint64_t hash = mixed(words_[one].hash + words_[other].hash);
                visit(words_[one].word, words_[other].word, (hash >> 32) * n_keys >> 32,
                      uint8_t(hash));
            }
        }
    }

  private:
    struct Common {
        uint32_t word, length;
        uint64_t hash;
    };

    static uint64_t mixed(uint64_t bits) {
        bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15;
        return bits ^ bits >> 29;
    }

    Common words_[kSoughtInPairs + 1];
    size_t size_ = 0;
};

struct Posting {
    uint32_t key, row;
    uint8_t byte;
};

// `gather(row, postings)` appends those of a row. It is called twice for each.
template <class Gather>
OwnedLists lists_of(size_t n_keys, size_t n_rows, const uint8_t* is_target, const Gather& gather,
                    Job& job) {
    // The postings of many rows are gathered first, so that their reads and writes can overlap.
    std::vector<Posting> postings;
    const auto each_batch = [&](const auto& visit) {
        for (size_t first = 0; first < n_rows; first += kRowsBetweenPolls, job.poll()) {
            postings.clear();
            for (size_t row = first; row < std::min(n_rows, first + kRowsBetweenPolls); ++row) {
                if (is_target[row]) gather(uint32_t(row), postings);
            }
            visit();
        }
    };
    OwnedLists found{Buffer<uint32_t>(n_keys + 1), {}, {}};
    uint32_t* const ends = found.starts.data() + 1;
    std::fill_n(found.starts.data(), n_keys + 1, 0);
    size_t total = 0;
    each_batch([&] {
        for (const Posting& posting : postings) ++ends[posting.key];
        total += postings.size();
    });
    if (total > UINT32_MAX) throw std::bad_alloc();
    std::exclusive_scan(ends, ends + n_keys, ends, 0u);
    found.rows = Buffer<uint32_t>(total), found.bytes = Buffer<uint8_t>(total);
    each_batch([&] {
        for (Posting& posting : postings) posting.key = ends[posting.key]++;
        for (const auto [at, row, byte] : postings) found.rows[at] = row, found.bytes[at] = byte;
    });
    return found;
}

// It keeps its memory from row to row. Scores are whole numbers, which add alike in any order.
class Finder {
  public:
    Finder(const Blocking& index, const BlockingEffort& effort)
        : of_(index), effort_(effort), bits_(bit_width(3 * effort.n_postings)) {}

    void operator()(uint32_t query, int32_t* found) {
        choose_words(query);
        if (!read_lists(query)) {
            keep_best(kShortlisted * effort_.most);
            score_whole();
        }
        keep_best(effort_.most);
        std::sort(ranked_.begin(), ranked_.end(), std::greater());
        const float least = effort_.least_share * own_score_;
        for (size_t at = 0; at < effort_.most; ++at) {
            const bool is_worth =
                at < ranked_.size() && (at < effort_.fewest || float(ranked_[at] >> 32) >= least);
            found[at] = is_worth ? int32_t(row_of(ranked_[at])) : -1;
        }
    }

    // Begin the reads that the next two queries will need.
    void fetch(uint32_t next, uint32_t after) const {
        for (const Use& use : words_of(after)) prefetch(of_.words.starts + use.word);
        for (const Use& use : words_of(next)) fetch_list(of_.words, use.word);
    }

  private:
    struct Sought {
        uint32_t word, weight, impact, length, place;
    };

    struct SoughtPair {
        uint32_t key, score, length;
        uint8_t byte;
    };

    struct Slot {
        uint32_t row = UINT32_MAX, score = 0;
    };

    static uint64_t ranked(uint32_t score, uint32_t row) { return uint64_t{score} << 32 | ~row; }
    static uint32_t row_of(uint64_t ranked) { return ~uint32_t(ranked); }
    static void fetch_list(const RowLists& lists, size_t key) {
        prefetch(lists.rows + lists.starts[key]), prefetch(lists.bytes + lists.starts[key]);
    }

    Wording::Span words_of(size_t row) const {
        return of_.wording.cells(row, 0, of_.wording.n_columns);
    }

    // The row's weightiest words that other rows have, from the shortest list on, and its pairs.
    void choose_words(uint32_t query) {
        words_.clear(), pairs_.clear(), own_score_ = 0;
        each_use(of_.wording, of_.fields, query, [&](auto& use, auto& field, uint32_t impact) {
            const uint32_t length = of_.words.length(use.word);
            const uint32_t weight = uint32_t(16 * field.weight * use.share) + 1;
            own_score_ += float(weight * impact);
            if (length > 1 || (length && of_.words.rows[of_.words.starts[use.word]] != query)) {
                words_.push_back({use.word, weight, impact, length, uint32_t(words_.size())});
            }
        });
        if (of_.pairs.n_keys) choose_pairs(query);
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

    void choose_pairs(uint32_t query) {
        const CommonWords common(of_.words, words_of(query), kSoughtInPairs);
        common.each_pair(of_.pairs.n_keys, [&](uint32_t one, uint32_t other, size_t key,
                                               uint8_t byte) {
            uint32_t score = 0;
            for (const Sought& own : words_) {
                score += (own.word == one || own.word == other) * own.weight * own.impact;
            }
            prefetch(of_.pairs.starts + key), pairs_.push_back({uint32_t(key), score / 2, 0, byte});
        });
    }

    // Score the rows of as many lists as the effort allows, and say whether that was all of them.
    // Only a row with too few neighbors reads the start of a list that is too long.
    bool read_lists(uint32_t query) {
        const size_t too_few = pairs_.empty() ? effort_.most : effort_.fewest;
        size_t n_read = 0;
        n_filled_ = 0, left_ = effort_.n_postings;
        const auto read_words = [&](size_t longest, bool even_so) {
            for (; n_read < words_.size() && left_; ++n_read) {
                const Sought& own = words_[n_read];
                if (own.length > std::min(longest, left_) && !(even_so && n_filled_ <= too_few))
                    break;
                read(of_.words, own.word, [&](uint8_t impact) { return own.weight * impact; });
            }
        };
        for (const SoughtPair& pair : pairs_) fetch_list(of_.pairs, pair.key);
        if (!pairs_.empty())
            left_ /= 2, read_words(kCommon, false), left_ += effort_.n_postings / 2;
        for (SoughtPair& pair : pairs_) pair.length = of_.pairs.length(pair.key);
        std::sort(pairs_.begin(), pairs_.end(), [](auto& a, auto& b) {
            return std::tie(a.length, a.key, a.byte) < std::tie(b.length, b.key, b.byte);
        });
        for (const SoughtPair& pair : pairs_) {
            read(of_.pairs, pair.key,
                 [&](uint8_t byte) { return pair.score * (byte == pair.byte); });
        }
        read_words(pairs_.empty() ? SIZE_MAX : 0, true);
        ranked_.resize(n_filled_);
        size_t n_others = 0;
        for (size_t at = 0; at < n_filled_; ++at) {
            const Slot slot = std::exchange(slots_[filled_[at]], Slot{});
            ranked_[n_others] = ranked(slot.score, slot.row), n_others += slot.row != query;
        }
        ranked_.resize(n_others);
        return n_read == words_.size() && left_ && pairs_.empty();
    }

    template <class Score>
    void read(const RowLists& lists, size_t key, const Score& score_of) {
        const size_t start = lists.starts[key], size = std::min<size_t>(lists.length(key), left_);
        const uint32_t mask = uint32_t(low_bits(bits_)), shift = 32 - bits_;
        Slot* const slots = slots_.data();
        size_t n_filled = n_filled_;
        for (size_t at = start; at < start + size; ++at) {
            const uint32_t row = lists.rows[at], score = score_of(lists.bytes[at]);
            if (!score) continue;
            uint32_t place = row * 0x9E3779B1 >> shift;
            while (
                HASHWEAVE_UNLIKELY((slots[place].row != row) & (slots[place].row != UINT32_MAX))) {
                place = (place + 1) & mask;
            }
            filled_[n_filled] = place, n_filled += slots[place].row != row;
            slots[place] = {row, slots[place].score + score};
        }
        n_filled_ = n_filled, left_ -= size;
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

    // Look for the words in the rows themselves.
    void score_whole() {
        const Wording& wording = of_.wording;
        std::bitset<1024> maybe;
        for (const Sought& own : words_) maybe.set(own.word % maybe.size());
        for (const uint64_t one : ranked_)
            prefetch(wording.starts + row_of(one) * wording.n_columns);
        for (const uint64_t one : ranked_) {
            prefetch(words_of(row_of(one)).first), prefetch(words_of(row_of(one)).last);
        }
        for (uint64_t& one : ranked_) {
            const uint32_t* const starts = wording.starts + row_of(one) * wording.n_columns;
            uint32_t score = 0, impacts[kMostWords] = {};
            for (size_t at = starts[0], column = 0; at < starts[wording.n_columns]; ++at) {
                const uint32_t word = wording.uses[at].word;
                if (!maybe[word % maybe.size()]) continue;
                while (at >= starts[column + 1]) ++column;
                const uint32_t impact =
                    impact_of(of_.fields[column], starts[column + 1] - starts[column]);
                for (size_t each = 0; each < words_.size(); ++each) {
                    const uint32_t more = words_[each].word == word
                                              ? std::max(impact, impacts[each]) - impacts[each]
                                              : 0;
                    score += words_[each].weight * more, impacts[each] += more;
                }
            }
            one = ranked(score, row_of(one));
        }
    }

    const Blocking& of_;
    const BlockingEffort effort_;
    const uint32_t bits_;
    float own_score_ = 0;
    size_t n_filled_ = 0, left_ = 0;
    std::vector<Sought> words_;
    std::vector<SoughtPair> pairs_;
    std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << bits_);
    std::vector<uint32_t> filled_ = std::vector<uint32_t>(effort_.n_postings + 1);
    std::vector<uint64_t> ranked_;
};

}  // namespace

OwnedLists list_words(const Wording& wording, const WordField* fields, const uint8_t* is_target,
                      Job& job) {
    const auto gather = [&](uint32_t row, std::vector<Posting>& postings) {
        const size_t start = postings.size();
        std::bitset<1024> maybe;
        each_use(wording, fields, row, [&](const Use& use, const WordField&, uint32_t impact) {
            auto own = postings.end();
            if (maybe[use.word % maybe.size()]) {
                const auto is_same = [&](const Posting& other) { return other.key == use.word; };
                own = std::find_if(postings.begin() + start, own, is_same);
            }
            maybe.set(use.word % maybe.size());
            if (own == postings.end()) return postings.push_back({use.word, row, uint8_t(impact)});
            own->byte = std::max(own->byte, uint8_t(impact));
        });
    };
    return lists_of(wording.n_words, wording.n_rows, is_target, gather, job);
}

OwnedLists list_word_pairs(const Wording& wording, const RowLists& words, const uint8_t* is_target,
                           Job& job) {
    const size_t n_keys = wording.n_rows + 1;
    const auto gather = [&](uint32_t row, std::vector<Posting>& postings) {
        const CommonWords common(words, wording.cells(row, 0, wording.n_columns), kListedInPairs);
        common.each_pair(n_keys, [&](uint32_t, uint32_t, size_t key, uint8_t byte) {
            postings.push_back({uint32_t(key), row, byte});
        });
    };
    return lists_of(n_keys, wording.n_rows, is_target, gather, job);
}

void find_neighbors(const Blocking& index, const int32_t* queries, size_t n_queries,
                    const BlockingEffort& effort, int32_t* found, Job& job) {
    const size_t n_threads = job.threads_for(4000.0 * double(n_queries));
    job.run(divide_up(n_queries, kQueriesATask), n_threads, [&](size_t task) {
        Finder finder(index, effort);
        const size_t last = std::min(n_queries, (task + 1) * kQueriesATask);
        for (size_t at = task * kQueriesATask; at < last; ++at) {
            if (at + 2 < last) finder.fetch(queries[at + 1], queries[at + 2]);
            finder(queries[at], found + at * effort.most);
        }
    });
}

}  // namespace hashweave
