#include "words/chunk.h"

#include <algorithm>

namespace hashweave {
namespace {

constexpr size_t kRowsBetweenPolls = 1024;

struct Posting {
    uint32_t word, row;
    float frequency;
};

// How many rows hold a word, the last of them, and its place among the postings.
struct WordUse {
    uint32_t count = 0, row = UINT32_MAX;
    size_t place = 0;
};

uint8_t impact_of(float frequency) {
    return uint8_t(std::max(255 * frequency / (frequency + kK1) + 0.5f, 1.0f));
}

}  // namespace

double usual_length(const Text& text) {
    WordReader read;
    size_t n_words = 0, n_filled = 0;
    for (size_t row = 0; row < text.rows.size(); ++row) {
        const size_t before = n_words;
        read(text, row, [&](std::string_view) { ++n_words; });
        n_filled += n_words > before;
    }
    return n_filled ? double(n_words) / double(n_filled) : 1;
}

std::string write_chunk(const std::vector<Field>& fields, size_t n_rows, bool lists, Job& job) {
    Vocabulary vocabulary;
    WordReader read;
    std::vector<Posting> postings;
    std::vector<WordUse> uses;
    std::vector<uint32_t> words;
    for (uint32_t row = 0; row < n_rows; ++row) {
        if (row % kRowsBetweenPolls == kRowsBetweenPolls - 1) job.poll();
        for (const Field& field : fields) {
            words.clear();
            read(field.text, row,
                 [&](std::string_view word) { words.push_back(vocabulary.add(word)); });
            uses.resize(vocabulary.size());
            const float each =
                field.weight / (1 - kB + kB * float(words.size()) / field.usual_length);
            for (const uint32_t word : words) {
                WordUse& use = uses[word];
                if (use.row == row) {
                    postings[use.place].frequency += each;
                } else {
                    use = {use.count + 1, row, postings.size()};
                    postings.push_back({word, row, each});
                }
            }
        }
    }

    vocabulary.sort();
    ChunkWriter writer;
    size_t n_placed = 0;
    for (const uint32_t number : vocabulary.sorted()) {
        writer.add_word(vocabulary[number], uses[number].count);
        uses[number].place = n_placed, n_placed += uses[number].count;
    }
    if (lists) {
        std::vector<Posting> by_word(postings.size());
        for (const Posting& posting : postings) by_word[uses[posting.word].place++] = posting;
        for (size_t at = 0; at < by_word.size(); ++at) {
            const bool follows = at && by_word[at - 1].word == by_word[at].word;
            writer.add_row(by_word[at].row - (follows ? by_word[at - 1].row + 1 : 0),
                           impact_of(by_word[at].frequency));
        }
    }
    return writer.chunk(n_rows);
}

void ChunkWriter::add_word(std::string_view word, uint32_t count) {
    const auto differ = std::mismatch(word.begin(), word.end(), last_.begin(), last_.end());
    const size_t shared = differ.first - word.begin();
    put(words_, shared), put(words_, word.substr(shared)), put(words_, count);
    last_ = word;
}

std::string ChunkWriter::chunk(size_t n_rows) const {
    std::string bytes;
    put(bytes, n_rows), put(bytes, words_), put(bytes, lists_);
    return bytes;
}

void Chunk::each_word(const std::function<void(std::string_view, uint32_t)>& visit) const {
    std::string word;
    for (Reader reader(words); !reader.done();) {
        const size_t shared = reader.number();
        const std::string_view rest = reader.text();
        const bool ascends = shared <= word.size() && rest > std::string_view(word).substr(shared);
        if (!ascends || shared + rest.size() > kLongestWord) throw Malformed{};
        word.resize(shared);
        visit(word.append(rest), reader.number());
    }
}

}  // namespace hashweave
