#include "likeness/counting.h"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace hashweave {
namespace {

using Use = Wording::Use;
using Span = Wording::Span;
static_assert(sizeof(Use) == 8 && sizeof(Wording::Entry) == 16);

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

struct Part {
    explicit Part(Reader reader)
        : words(reader.text()), sizes(reader.text()), uses(reader.text()) {}

    std::string_view words;  // its own vocabulary
    std::string_view sizes;  // a byte for each row and column
    std::string_view uses;
};

class Counter {
  public:
    Counter(const TableShape& shape, Job& job) : shape_(shape), job_(job) {
        all_.n_rows = shape.n_rows, all_.n_columns = shape.n_columns;
        all_.n_texts = shape.n_texts;
    }

    CountedWords operator()(const std::vector<std::string_view>& parts) {
        lay_out(parts);
        fill(parts);
        for (uint32_t row = 0; row < all_.n_rows; ++row) {
            if (shape_.is_counted[row]) counted_.push_back(row);
        }
        drop_words_of(repeated_columns());
        const size_t n_tasks = all_.n_columns + 1;
        job_.run(n_tasks, std::min<size_t>(job_.threads_for(20.0 * found_.uses.size()), 4),
                 [&](size_t task) { task ? count_column(task - 1) : count_grams(); });
        return std::move(found_);
    }

  private:
    // Call `visit` with the place and the number of words of each cell of a part.
    template <class Visit>
    void each_cell(const Part& part, size_t& done, const Visit& visit) {
        job_.poll();
        const size_t width = all_.n_columns, n_rows = part.sizes.size() / width;
        if (n_rows > all_.n_rows - done) throw Malformed{};
        for (size_t row = 0; row < n_rows; ++row) {
            const size_t first = size_t(shape_.places[done++]) * width;
            for (size_t at = 0; at < width; ++at) {
                visit(first + at, uint8_t(part.sizes[row * width + at]));
            }
        }
    }

    void lay_out(const std::vector<std::string_view>& parts) {
        Buffer<uint32_t>& starts = found_.starts = Buffer<uint32_t>(n_cells() + 1);
        std::fill_n(starts.data(), starts.size(), 0);
        size_t done = 0, n_uses = 0;
        for (const std::string_view part : parts) {
            each_cell(Part(Reader(part)), done,
                      [&](size_t cell, uint8_t size) { n_uses += starts[cell + 1] = size; });
        }
        if (n_uses > UINT32_MAX) throw std::length_error("a table has at most 4 billion words");
        std::partial_sum(starts.data(), starts.data() + starts.size(), starts.data());
        found_.uses = Buffer<uint64_t>(n_uses);
        all_.starts = starts.data();
        all_.uses = uses_ = reinterpret_cast<Use*>(found_.uses.data());
    }

    void fill(const std::vector<std::string_view>& parts) {
        Vocabulary vocabulary;
        std::vector<Use> own;
        size_t done = 0, n_letters = 0;
        for (const std::string_view bytes : parts) {
            const Part part{Reader(bytes)};
            own.clear();
            for (Reader words(part.words); !words.done();) {
                const std::string_view word = words.text();
                const bool has_digits = word.find_first_of("0123456789") != word.npos;
                own.push_back({vocabulary.add(word), 0, 0, 0, has_digits});
            }
            Reader uses(part.uses);
            each_cell(part, done, [&](size_t cell, uint8_t size) {
                for (size_t at = 0; at < size; ++at) {
                    uses_[all_.starts[cell] + at] = own.at(uses.number());
                }
            });
        }
        all_.n_words = vocabulary.size();
        for (size_t word = 0; word < all_.n_words; ++word) n_letters += vocabulary[word].size();
        found_.letters = Buffer<uint8_t>(n_letters);
        found_.entries = Buffer<uint64_t>(2 * all_.n_words);
        auto* const entries = reinterpret_cast<Wording::Entry*>(found_.entries.data());
        for (size_t word = 0, start = 0; word < all_.n_words; ++word) {
            const std::string_view text = vocabulary[word];
            entries[word] = {start, text.size(), Outline(text)};
            std::copy(text.begin(), text.end(), found_.letters.data() + start);
            start += text.size();
        }
        all_.letters = reinterpret_cast<const char*>(found_.letters.data());
        all_.entries = entries;
    }

    // By column, the others whose words it repeats, as a full name does the surname's. Of two
    // columns that mostly hold the same words, the one with fewer keeps them.
    std::vector<std::vector<size_t>> repeated_columns() const {
        const size_t n = all_.n_texts, size = counted_.size();
        std::vector<float> shares(n * n), counts(n * n);
        for (size_t at = 0; at < size; at += size / kSampledRows + 1) {
            for (size_t pair = 0; pair < n * n; ++pair) {
                const Span own = all_.cell(counted_[at], pair / n);
                const Span other = all_.cell(counted_[at], pair % n);
                if (!own.size() || !other.size()) continue;
                const auto is_there = [&](const Use& use) { return other.has(use.word); };
                shares[pair] += float(std::count_if(own.begin(), own.end(), is_there)) / own.size();
                ++counts[pair];
            }
        }
        const auto share = [&](size_t of, size_t in) {
            return shares[of * n + in] / (counts[of * n + in] + 1);
        };
        std::vector<std::vector<size_t>> repeated(all_.n_columns);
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

    // In place, a row at a time. The end of the array of uses is then idle.
    void drop_words_of(const std::vector<std::vector<size_t>>& repeated) {
        std::vector<Use> kept;
        std::vector<uint32_t> starts(all_.n_columns);
        uint32_t end = 0;
        for (size_t row = 0; row < all_.n_rows; ++row) {
            kept.clear();
            for (size_t column = 0; column < all_.n_columns; ++column) {
                starts[column] = end + uint32_t(kept.size());
                for (const Use& use : all_.cell(row, column)) {
                    const auto has = [&](size_t in) { return all_.cell(row, in).has(use.word); };
                    if (std::none_of(repeated[column].begin(), repeated[column].end(), has)) {
                        kept.push_back(use);
                    }
                }
            }
            std::copy(starts.begin(), starts.end(), &found_.starts[row * all_.n_columns]);
            end = uint32_t(std::copy(kept.begin(), kept.end(), uses_ + end) - uses_);
        }
        found_.starts[n_cells()] = end;
    }

    void count_column(size_t column) {
        const size_t split = shape_.split;
        std::vector<std::array<uint32_t, 2>> counts(all_.n_words);  // before the split, and after
        for (const uint32_t row : counted_) {
            for (const Use& use : all_.cell(row, column)) ++counts[use.word][row >= split];
        }
        const auto steps = [&](size_t count) {
            return uint8_t(std::min(16 * rarity(count, counted_.size()) + 0.5f, 255.0f));
        };
        std::array<uint8_t, 1024> usual;
        for (size_t count = 0; count < usual.size(); ++count) usual[count] = steps(count);
        for (size_t row = 0; row < all_.n_rows; ++row) {
            const uint32_t* const ends = all_.starts + row * all_.n_columns + column;
            uint32_t squares = 0;
            for (Use* use = uses_ + ends[0]; use < uses_ + ends[1]; ++use) {
                const auto [before, after] = counts[use->word];
                const uint32_t count = before + after;
                const uint32_t others = !split        ? std::max(after, 1u) - 1
                                        : row < split ? after
                                                      : before;
                use->rarity = count < usual.size() ? usual[count] : steps(count);
                use->elsewhere = uint8_t(std::min(others, 255u));
                squares += use->rarity * use->rarity;
            }
            const float scale = 255 / std::sqrt(float(std::max(squares, 1u)));
            for (Use* use = uses_ + ends[0]; use < uses_ + ends[1]; ++use) {
                use->share = uint8_t(std::max(use->rarity * scale + 0.5f, 1.0f));
            }
        }
    }

    void count_grams() {
        std::vector<uint32_t> counts(Wording::kGrams);
        for (const uint32_t row : counted_) {
            for (size_t column = 0; column < all_.n_texts; ++column) {
                all_.each_gram(all_.cell(row, column), [&](uint32_t gram) { ++counts[gram]; });
            }
        }
        found_.gram_weights = Buffer<uint16_t>(Wording::kGrams);
        for (size_t gram = 0; gram < Wording::kGrams; ++gram) {
            const float own = rarity(counts[gram], counted_.size());
            found_.gram_weights[gram] = uint16_t(64 * own * own) + 1;
        }
    }

    size_t n_cells() const { return all_.n_rows * all_.n_columns; }

    const TableShape& shape_;
    Job& job_;
    Wording all_{};
    CountedWords found_;
    Use* uses_ = nullptr;
    std::vector<uint32_t> counted_;
};

}  // namespace

std::string cut_part(const std::vector<Text>& texts, size_t n_rows, uint64_t* keys, Job& job) {
    WordReader read;
    Vocabulary vocabulary;
    std::vector<uint32_t> own;
    std::string words, sizes, uses, part;
    for (size_t row = 0; row < n_rows; ++row) {
        if (row % 256 == 0) job.poll();
        for (const Text& text : texts) {
            own.clear();
            const auto add = [&](std::string_view word) {
                if (own.size() == Wording::kMostWords) return;
                const size_t n_known = vocabulary.size();
                const uint32_t number = vocabulary.add(word = in_digits(word));
                if (number == n_known) put(words, word);
                if (own.size() < kFewWords || !std::count(own.begin(), own.end(), number)) {
                    own.push_back(number), put(uses, number);
                }
            };
            const Points points = text.rows.empty() ? Points() : read.cleaned(text.rows[row]);
            if ((*keys++ = hash_of(points))) read(points, text, row, add);
            sizes.push_back(char(own.size()));
        }
    }
    put(part, words), put(part, sizes), put(part, uses);
    return part;
}

CountedWords count_words(const std::vector<std::string_view>& parts, const TableShape& shape,
                         Job& job) {
    return Counter(shape, job)(parts);
}

}  // namespace hashweave
