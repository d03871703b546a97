// The binding of the postings of words.
#include "python/arguments.h"
#include "words/erasing.h"
#include "words/phrases.h"
#include "words/postings.h"

namespace hashweave {
namespace {

constexpr double kNanosecondsAQuery = 20e3;
constexpr size_t kQueriesATask = 64;

std::string_view as_view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes as_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// Each is a column of text, its weight and its usual length.
std::vector<Field> as_fields(const nb::list& given, size_t n_rows) {
    std::vector<Field> fields;
    for (const nb::handle field : given) {
        fields.push_back(
            {as_text(field[0], n_rows), nb::cast<float>(field[1]), nb::cast<float>(field[2])});
        if (!(fields.back().weight > 0 && fields.back().usual_length > 0)) throw Malformed{};
    }
    return fields;
}

nb::bytes chunk(const nb::list& given, size_t n_rows, bool lists) {
    const std::vector<Field> fields = as_fields(given, n_rows);
    std::string bytes;
    without_gil(1, [&](Job& job) { bytes = write_chunk(fields, n_rows, lists, job); });
    return as_bytes(bytes);
}

// All the queries' terms, and the full score of each. Free text has a column of respellings each.
nb::tuple terms(const Lexicon& lexicon, const nb::list& given, size_t n_rows,
                nb::handle respellings) {
    const std::vector<Field> fields = as_fields(given, n_rows);
    const bool is_free_text = !respellings.is_none();
    std::vector<Text> others(is_free_text ? n_rows : 0);
    for (size_t row = 0; row < others.size(); ++row) others[row].rows = rows_in(respellings[row]);
    std::vector<std::string> parts(divide_up(n_rows, kQueriesATask));
    std::vector<uint32_t> full(n_rows);
    without_gil(0, [&](Job& job) {
        job.run(parts.size(), job.threads_for(kNanosecondsAQuery * double(n_rows)), [&](size_t at) {
            WordReader read;
            const size_t last = std::min(n_rows, (at + 1) * kQueriesATask);
            for (size_t row = at * kQueriesATask; row < last; ++row) {
                const Query query = is_free_text
                                        ? lexicon.of_free_text(fields, row, others[row], read)
                                        : lexicon.of_record(fields, row, read);
                put(parts[at], query.terms);
                full[row] = query.full;
            }
        });
    });
    std::string bytes;
    for (const std::string& part : parts) bytes += part;
    nb::list scores;
    for (const uint32_t score : full) scores.append(score);
    return nb::make_tuple(as_bytes(bytes), scores);
}

Vocabulary as_vocabulary(const nb::set& words) {
    Vocabulary found;
    for (const nb::handle word : words) found.add(as_view(nb::cast<nb::bytes>(word)));
    return found;
}

nb::set as_set(const Vocabulary& words) {
    nb::set found;
    for (size_t at = 0; at < words.size(); ++at)
        found.add(nb::bytes(words[at].data(), words[at].size()));
    return found;
}

nb::tuple erased(const nb::bytes& block, const nb::list& given) {
    std::vector<uint32_t> rows;
    for (const nb::handle row : given) rows.push_back(nb::cast<uint32_t>(row));
    Vocabulary emptied;
    const std::string bytes = without_rows(as_view(block), rows, emptied);
    return nb::make_tuple(as_bytes(bytes), as_set(emptied));
}

void load(Postings* postings, const nb::list& given, size_t skipped) {
    std::vector<std::string_view> blocks;
    for (const nb::handle block : given) blocks.push_back(as_view(nb::cast<nb::bytes>(block)));
    without_gil(1, [&](Job& job) { new (postings) Postings(blocks, skipped, job); });
}

// Queries by rows: every BM25.
nb::object scores(const Postings& postings, const nb::bytes& terms, size_t n_queries) {
    const size_t n_rows = postings.n_rows();
    Reader reader(as_view(terms));
    Buffer<int32_t> found(n_queries * n_rows);
    std::vector<Scored> rows(n_rows);
    for (size_t query = 0; query < n_queries; ++query) {
        for (size_t row = 0; row < n_rows; ++row) rows[row].row = uint32_t(row);
        postings.score(read_terms(reader), rows);
        for (size_t row = 0; row < n_rows; ++row) found[query * n_rows + row] = rows[row].score;
    }
    return to_numpy(found, n_queries, n_rows);
}

// Which rows have all the words of a column's one row, or with `forms` other forms of them.
nb::object holding(const Postings& postings, nb::handle phrase, bool forms) {
    std::vector<std::string> words;
    WordReader()(Text{{rows_in(phrase).at(0)}, {}}, 0,
                 [&](std::string_view word) { words.emplace_back(word); });
    Buffer<uint8_t> flags(postings.n_rows());
    postings.mark(words, forms ? Reach::kForms : Reach::kExact, flags.data());
    return to_numpy(flags, flags.size());
}

// Which rows of a column have the one row of another as a phrase.
nb::object with_phrase(nb::handle column, nb::handle phrase) {
    const std::vector<std::string_view> rows = rows_in(column);
    Cleaner clean;
    const std::u32string wanted(clean(rows_in(phrase).at(0)));
    Buffer<uint8_t> flags(rows.size());
    for (size_t row = 0; row < rows.size(); ++row)
        flags[row] = has_phrase(clean(rows[row]), wanted);
    return to_numpy(flags, flags.size());
}

}  // namespace

void bind_words(nb::module_& module) {
    nb::register_exception_translator([](const std::exception_ptr& failure, void*) {
        try {
            std::rethrow_exception(failure);
        } catch (const Malformed&) {
            PyErr_SetString(PyExc_ValueError, "its words are malformed");
        }
    });
    module.attr("WHOLE_WEIGHT") = kWholeWeight;
    module.def("usual_length",
               [](nb::handle text, size_t n_rows) { return usual_length(as_text(text, n_rows)); });
    module.def("word_chunk", chunk);
    module.def("with_phrase", with_phrase);
    module.def("without_rows", erased);
    module.def("without_words", [](const nb::bytes& counts, const nb::set& words) {
        return as_bytes(without_words(as_view(counts), as_vocabulary(words)));
    });
    module.def("words_among", [](const nb::bytes& block, const nb::set& words) {
        return as_set(words_among(as_view(block), as_vocabulary(words)));
    });
    nb::class_<Lexicon>(module, "Lexicon")
        .def("__init__",
             [](Lexicon* lexicon, const nb::bytes& counts, size_t n_records) {
                 new (lexicon) Lexicon(as_view(counts), n_records);
             })
        .def("terms", terms, "fields"_a, "n_rows"_a, "respellings"_a.none());
    nb::class_<Postings>(module, "Postings")
        .def("__init__", load)
        .def("holding", holding)
        .def("scores", scores)
        .def_prop_ro("n_rows", &Postings::n_rows);
}

}  // namespace hashweave
