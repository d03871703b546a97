#include "words/postings.h"

#include <algorithm>
#include <utility>

namespace hashweave {
namespace {

// Term frequencies are whole numbers, so that their sums do not depend on the order of the lists.
constexpr uint32_t kOnce = 256 * kSame, kMostFrequency = (1 << 23) - 1;
constexpr auto kFrequencyOfImpact = [] {
    std::array<uint32_t, 256> found{};
    for (size_t impact = 0; impact < 256; ++impact) {
        found[impact] = uint32_t(256 * kK1 * float(impact) / (255.5f - float(impact)));
    }
    return found;
}();

// To look a row up in a list takes about as long as to read this many of its entries.
constexpr size_t kLookUp = 40, kAhead = 16;
// The rows of a window, and how many entries its lists need on average to pay for cutting them.
constexpr size_t kWindow = 1 << 14, kWorthAWindow = 8;

uint32_t saturated(uint32_t weight, uint32_t frequency) {
    return uint32_t(double(weight) * frequency / (frequency + double(kK1) * kOnce));
}

// The first place from `from` on whose row is at least `row`.
const uint32_t* gallop(const uint32_t* from, const uint32_t* end, uint32_t row) {
    size_t step = 8;
    for (; step < size_t(end - from) && from[step] < row; step *= 2) from += step;
    return std::lower_bound(from, from + std::min<size_t>(step, end - from), row);
}

// A better row has the higher key.
uint64_t key_of(uint32_t score, size_t row) { return uint64_t{score} << 32 | uint32_t(~row); }

}  // namespace

// Each row's score so far. Between searches all are zero.
struct Postings::Board {
    struct Cell {
        uint32_t score;
        uint32_t pass : 9, frequency : 23;  // the last pass that met the row, from 1, and how often
    };

    explicit Board(size_t n_rows) : cells(n_rows), flags(divide_up(n_rows, 64)) {}

    std::vector<Cell> cells;
    std::vector<uint32_t> running;  // the places that may still be among the best
    std::vector<uint64_t> flags;    // the same as a bit a place, which fits the processor's cache
};

// A term at a time, with those that can add most first (Turtle and Flood's max-score). Once the
// remaining terms cannot lift a new row among the best, they are only looked up for the others.
// Long lists are taken a window of rows at a time, so that the scores stay in the nearest caches.
class Postings::Search {
  public:
    Search(const Postings& postings, Board& board, size_t depth, const uint8_t* mask)
        : of_(postings),
          cells_(board.cells.data()),
          flags_(board.flags.data()),
          running_(board.running),
          depth_(depth),
          mask_(mask) {}

    std::vector<Scored> run(const std::vector<Term>& terms) {
        std::vector<Lists> all = lists_of(terms);
        size_t n_postings = 0, n_lists = 0;
        for (const Lists& lists : all) {
            if (lists.term->proposes) n_postings += lists.length;
            n_lists += lists.spans.size();
        }
        const size_t n_windows = divide_up(of_.n_rows_, kWindow);
        const size_t width =
            n_postings > kWorthAWindow * n_windows * n_lists ? kWindow : of_.n_rows_;
        for (first_ = 0; first_ < of_.n_rows_; first_ += width) {
            for (Lists& lists : all) advance(lists, first_ + width);
            search_window(all);
        }
        std::sort(best_.begin(), best_.end(), std::greater());
        std::vector<Scored> found;
        for (const uint64_t key : best_) found.push_back({~uint32_t(key), uint32_t(key >> 32)});
        return found;
    }

    void score(const std::vector<Term>& terms, std::vector<Scored>& rows) {
        for (const Scored& one : rows) {
            running_.push_back(one.row), flags_[one.row / 64] |= uint64_t{1} << one.row % 64;
        }
        uint32_t pass = 0;
        for (Lists& lists : lists_of(terms)) {
            advance(lists, of_.n_rows_), credit_running(lists, ++pass);
        }
        for (Scored& one : rows) one.score = cells_[one.row].score;
        drop_below(UINT32_MAX);
    }

  private:
    // The part of a word's list that lies in the window, and the list's end.
    struct Span {
        const uint32_t *start, *stop, *end;
        uint32_t share;
    };

    struct Lists {
        const Term* term;
        std::vector<Span> spans;
        uint32_t once;    // for having it, times a variant's share
        uint32_t weight;  // for having it without end
        uint32_t bound;   // the most that it can add to a row
        size_t length;
    };

    void advance(Lists& lists, size_t stop) const {
        lists.length = 0;
        for (Span& span : lists.spans) {
            span.start = span.stop;
            span.stop =
                stop < of_.n_rows_ ? gallop(span.start, span.end, uint32_t(stop)) : span.end;
            lists.length += span.stop - span.start;
        }
    }

    void search_window(const std::vector<Lists>& all) {
        uint32_t done = 0, rest = 0, pass = 0;
        for (const Lists& lists : all) rest += lists.bound;
        for (const Lists& lists : all) {
            const bool is_full = best_.size() + running_.size() >= depth_;
            if (is_full && done > rest && done > bar_) find_leaders();
            if (rest < bar_) drop_below(bar_ - rest);
            // The rows that have this term too may raise the bar so far that no other can reach it.
            const bool is_long = running_.size() >= depth_ && lists.length > 2 * running_.size();
            const bool apart = is_long || !lists.term->proposes || rest < bar_;
            if (apart) credit_running(lists, ++pass);
            if (apart && lists.term->proposes && rest >= bar_) find_leaders();
            if (lists.term->proposes && rest >= bar_) admit(lists, ++pass, apart);
            done += lists.bound, rest -= lists.bound;
        }
        find_leaders();
        best_.swap(leaders_);
        drop_below(UINT32_MAX);
    }

    std::vector<Lists> lists_of(const std::vector<Term>& terms) const {
        std::vector<Lists> all;
        const double part = part_for_having(terms);
        for (const Term& term : terms) {
            std::vector<Variant> variants = of_.vocabulary_.variants(term.word, term.reach);
            uint32_t most = 0;
            size_t length = 0;
            for (const Variant& variant : variants) {
                most = more(most, of_.highest_[variant.word], variant.share);
                length += of_.stops_[variant.word] - of_.starts_[variant.word];
            }
            if (variants.empty()) continue;
            std::stable_sort(variants.begin(), variants.end(),
                             [](Variant a, Variant b) { return a.share > b.share; });
            const uint32_t once = uint32_t(part * term.weight / kSame);
            const uint32_t weight = term.weight - once * kSame;
            const uint32_t bound = once * variants[0].share + saturated(weight, most);
            all.push_back({&term, {}, once, weight, bound, length});
            for (const Variant& variant : variants) {
                const uint32_t* const start = of_.rows_.data() + of_.starts_[variant.word];
                const uint32_t* const end = of_.rows_.data() + of_.stops_[variant.word];
                all.back().spans.push_back({start, start, end, variant.share});
            }
        }
        std::sort(all.begin(), all.end(), [](const Lists& a, const Lists& b) {
            return std::pair(a.term->proposes, a.bound) > std::pair(b.term->proposes, b.bound);
        });
        return all;
    }

    static uint32_t more(uint32_t frequency, uint8_t impact, uint32_t share) {
        return std::min(frequency + kFrequencyOfImpact[impact] * share, kMostFrequency);
    }

    void credit(const uint32_t* place, const Lists& lists, uint32_t share, uint32_t pass) {
        Board::Cell& cell = cells_[*place - first_];
        const uint32_t before = cell.pass == pass ? cell.frequency : 0;
        const uint32_t after = more(before, of_.impacts_[place - of_.rows_.data()], share);
        const uint32_t kept =
            before ? cell.score - saturated(lists.weight, before) : cell.score + lists.once * share;
        cell = {kept + saturated(lists.weight, after), pass & 0x1FF, after & kMostFrequency};
    }

    // Credit every row in the lists, or with `only_new` those that are not running yet.
    void admit(const Lists& lists, uint32_t pass, bool only_new) {
        size_t size = running_.size();
        running_.resize(size + lists.length);
        for (auto [next, stop, end, share] : lists.spans) {
            for (; next < stop; ++next) {
                const uint32_t ahead = next[std::min<ptrdiff_t>(kAhead, stop - next - 1)];
                prefetch(cells_ + (ahead - first_));
                const uint32_t place = uint32_t(*next - first_), last = cells_[place].pass;
                if ((mask_ && !mask_[*next]) || (only_new && last && last != pass)) continue;
                running_[size] = place;
                size += !last;
                flags_[place / 64] |= uint64_t{1} << place % 64;
                credit(next, lists, share, pass);
            }
        }
        running_.resize(size);
    }

    void credit_running(const Lists& lists, uint32_t pass) {
        for (auto [next, stop, end, share] : lists.spans) {
            if (size_t(stop - next) < kLookUp * running_.size()) {
                for (; next < stop; ++next) {
                    if (is_running(*next - first_)) credit(next, lists, share, pass);
                }
                continue;
            }
            // The rows ascend, but for a step back where those of another list begin.
            const uint32_t* const start = next;
            uint32_t previous = 0;
            for (const uint32_t place : running_) {
                const uint32_t row = uint32_t(first_ + place);
                next = gallop(row < previous ? start : next, stop, row);
                if (next < stop && *next == row) credit(next, lists, share, pass);
                previous = row;
            }
        }
    }

    bool is_running(size_t place) const { return flags_[place / 64] >> place % 64 & 1; }

    // Gather the best rows so far, in no order, and raise the bar to the worst of them.
    void find_leaders() {
        size_t size = best_.size();
        leaders_.resize(std::min(size + running_.size(), 3 * depth_) + 1);
        std::copy(best_.begin(), best_.end(), leaders_.begin());
        const auto keep_best = [&] {
            const auto first = leaders_.begin();
            std::nth_element(first, first + depth_ - 1, first + size, std::greater());
            bar_ = std::max(bar_, uint32_t(first[depth_ - 1] >> 32)), size = depth_;
        };
        for (const uint32_t place : running_) {
            leaders_[size] = key_of(cells_[place].score, first_ + place);
            size += cells_[place].score >= bar_;
            if (size == 3 * depth_) keep_best();
        }
        if (size >= depth_) keep_best();
        leaders_.resize(size);
    }

    void drop_below(uint32_t least) {
        size_t size = 0;
        for (const uint32_t place : running_) {
            const bool stays = cells_[place].score >= least;
            cells_[place] = stays ? cells_[place] : Board::Cell{};
            flags_[place / 64] ^= uint64_t{!stays} << place % 64;
            running_[size] = place;
            size += stays;
        }
        running_.resize(size);
    }

    const Postings& of_;
    Board::Cell* const cells_;
    uint64_t* const flags_;
    std::vector<uint32_t>& running_;
    const size_t depth_;
    const uint8_t* const mask_;
    size_t first_ = 0;  // the window's first row, from which the board's places count
    std::vector<uint64_t> best_, leaders_;  // the keys of the windows before, and with this one
    uint32_t bar_ = 0;                      // a score that `depth_` rows are known to reach
};

Postings::Postings(const std::vector<std::string_view>& blocks, size_t skipped, Job& job) {
    std::vector<Chunk> chunks;
    for (const std::string_view block : blocks) {
        for (Reader reader(block); !reader.done();) chunks.emplace_back(reader);
    }
    std::vector<std::vector<std::pair<uint32_t, uint32_t>>> listed;  // each list's word and length
    for (const Chunk& chunk : chunks) {
        job.poll();
        auto& own = listed.emplace_back();
        size_t n_postings = 0;
        chunk.each_word([&](std::string_view word, uint32_t count) {
            if ((n_postings += count) > chunk.lists.size()) throw Malformed{};
            own.emplace_back(vocabulary_.add(word), count);
            starts_.resize(vocabulary_.size());
            starts_[own.back().first] += count;
        });
    }
    vocabulary_.sort();
    size_t total = 0;
    for (size_t& start : starts_) total += std::exchange(start, total);
    stops_ = starts_;
    highest_.resize(starts_.size()), rows_.resize(total), impacts_.resize(total);

    size_t first = 0;
    for (size_t number = 0; number < chunks.size(); first += chunks[number++].n_rows) {
        job.poll();
        Reader reader(chunks[number].lists);
        for (const auto& [word, count] : listed[number]) {
            size_t row = first, stop = stops_[word];
            for (uint32_t left = count; left > 0; --left, ++row) {
                row += reader.number();
                const uint8_t impact = reader.byte();
                if (row < skipped) continue;
                rows_[stop] = uint32_t(row - skipped), impacts_[stop++] = impact;
                highest_[word] = std::max(highest_[word], impact);
            }
            if (row > first + chunks[number].n_rows) throw Malformed{};
            stops_[word] = stop;
        }
    }
    if (first < skipped || first - skipped > UINT32_MAX) throw Malformed{};
    n_rows_ = first - skipped;
}

Postings::~Postings() {
    for (auto& board : spare_) delete board.load();
}

// A board is too large to make for each search. No lock guards them, so a fork finds none held.
template <class Work>
void Postings::with_board(const Work& work) const {
    std::unique_ptr<Board> board;
    for (size_t at = 0; !board && at < spare_.size(); ++at)
        board.reset(spare_[at].exchange(nullptr));
    if (!board) board = std::make_unique<Board>(n_rows_);
    work(*board);
    for (size_t at = 0; board && at < spare_.size(); ++at)
        board.reset(spare_[at].exchange(board.release()));
}

std::vector<Scored> Postings::best(const std::vector<Term>& terms, size_t depth,
                                   const uint8_t* mask) const {
    std::vector<Scored> found;
    if (!depth || terms.empty()) return found;
    with_board([&](Board& board) { found = Search(*this, board, depth, mask).run(terms); });
    return found;
}

void Postings::mark(const std::vector<std::string>& words, Reach reach, uint8_t* flags) const {
    std::fill_n(flags, n_rows_, !words.empty());
    for (const std::string& word : words) {
        for (const Variant& variant : vocabulary_.variants(word, reach)) {
            for (size_t at = starts_[variant.word]; at < stops_[variant.word]; ++at) {
                flags[rows_[at]] |= flags[rows_[at]] << 1 & 2;
            }
        }
        for (size_t row = 0; row < n_rows_; ++row) flags[row] >>= 1;
    }
}

void Postings::score(const std::vector<Term>& terms, std::vector<Scored>& rows) const {
    if (rows.empty()) return;
    with_board([&](Board& board) { Search(*this, board, 0, nullptr).score(terms, rows); });
}

}  // namespace hashweave
