#include "words/erasing.h"

#include <algorithm>

namespace hashweave {

std::string without_rows(std::string_view block, const std::vector<uint32_t>& rows,
                         Vocabulary& emptied) {
    std::string bytes;
    size_t first = 0;
    for (Reader reader(block); !reader.done();) {
        const Chunk chunk(reader);
        ChunkWriter writer;
        Reader lists(chunk.lists);
        chunk.each_word([&](std::string_view word, uint32_t count) {
            uint32_t n_kept = 0;
            for (size_t row = first, next = first; count > 0; --count, ++row) {
                row += lists.number();
                const uint8_t impact = lists.byte();
                if (std::binary_search(rows.begin(), rows.end(), row)) continue;
                writer.add_row(row - next, impact);
                next = row + 1, ++n_kept;
            }
            if (n_kept) {
                writer.add_word(word, n_kept);
            } else {
                emptied.add(word);
            }
        });
        bytes += writer.chunk(chunk.n_rows);
        first += chunk.n_rows;
    }
    return bytes;
}

std::string without_words(std::string_view counts, const Vocabulary& words) {
    Reader reader(counts);
    const Chunk chunk(reader);
    ChunkWriter writer;
    chunk.each_word([&](std::string_view word, uint32_t count) {
        if (words.find(word) == Vocabulary::kAbsent) writer.add_word(word, count);
    });
    return writer.chunk(chunk.n_rows);
}

Vocabulary words_among(std::string_view block, const Vocabulary& words) {
    Vocabulary found;
    for (Reader reader(block); !reader.done();) {
        Chunk(reader).each_word([&](std::string_view word, uint32_t) {
            if (words.find(word) != Vocabulary::kAbsent) found.add(word);
        });
    }
    return found;
}

}  // namespace hashweave
