// The binding of the postings of words.
#include "python/arguments.h"
#include "words/erasing.h"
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

// All the queries' terms, and the full score of each.
nb::tuple terms(const Lexicon& lexicon, const nb::list& given, size_t n_rows, bool free_text) {
    const std::vector<Field> fields = as_fields(given, n_rows);
    std::vector<std::string> parts(divide_up(n_rows, kQueriesATask));
    Buffer<int32_t> full(n_rows);
    without_gil(0, [&](Job& job) {
        job.run(parts.size(), job.threads_for(kNanosecondsAQuery * double(n_rows)), [&](size_t at) {
            WordReader read;
            const size_t last = std::min(n_rows, (at + 1) * kQueriesATask);
            for (size_t row = at * kQueriesATask; row < last; ++row) {
                const Query query = free_text ? lexicon.of_free_text(fields, row, read)
                                              : lexicon.of_record(fields, row, read);
                put(parts[at], query.terms);
                full[row] = int32_t(query.full);
            }
        });
    });
    std::string bytes;
    for (const std::string& part : parts) bytes += part;
    return nb::make_tuple(as_bytes(bytes), to_numpy(full, n_rows));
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

// Each pair's query, row and score below zero, in order of query and then from the best row down.
nb::tuple search(const Postings& postings, const nb::bytes& terms, nb::handle depths,
                 nb::handle mask) {
    Arrays arrays;
    const auto wanted = arrays.get<int32_t>(depths);
    const uint8_t* allowed =
        mask.is_none() ? nullptr : arrays.get<uint8_t>(mask, postings.n_rows());
    Reader reader(as_view(terms));
    std::vector<std::vector<Scored>> found(wanted.size);
    without_gil(0, [&](Job& job) {
        std::vector<std::vector<Term>> queries(wanted.size);
        for (auto& query : queries) query = read_terms(reader);
        job.run(wanted.size, job.threads_for(kNanosecondsAQuery * double(wanted.size)),
                [&](size_t at) {
                    found[at] =
                        postings.best(queries[at], size_t(std::max(wanted.data[at], 0)), allowed);
                });
    });
    size_t size = 0;
    for (const auto& own : found) size += own.size();
    Buffer<int32_t> queries(size), costs(size);
    Buffer<int64_t> rows(size);
    for (size_t query = 0, at = 0; query < found.size(); ++query) {
        for (const Scored& one : found[query]) {
            queries[at] = int32_t(query), rows[at] = one.row, costs[at++] = -int32_t(one.score);
        }
    }
    return to_vectors(queries, rows, costs);
}

// The BM25 of pairs of a query and a row, which ascend by query and then by row.
nb::object scores(const Postings& postings, const nb::bytes& terms, nb::handle owners,
                  nb::handle places) {
    Arrays arrays;
    const auto queries = arrays.get<int32_t>(owners);
    const int32_t* rows = arrays.places(places, queries.size, postings.n_rows());
    Reader reader(as_view(terms));
    Buffer<int32_t> found(queries.size);
    without_gil(1, [&](Job& job) {
        std::vector<Scored> own;
        for (size_t query = 0, at = 0; at < queries.size; ++query, own.clear(), job.poll()) {
            const size_t first = at;
            for (; at < queries.size && size_t(queries.data[at]) == query; ++at) {
                if (at > first && rows[at] <= rows[at - 1]) throw std::invalid_argument("unsorted");
                own.push_back({uint32_t(rows[at]), 0});
            }
            postings.score(read_terms(reader), own);
            for (size_t each = first; each < at; ++each) found[each] = own[each - first].score;
        }
    });
    return to_numpy(found, queries.size);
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
        .def("terms", terms);
    nb::class_<Postings>(module, "Postings")
        .def("__init__", load)
        .def("search", search, "terms"_a, "depths"_a, "mask"_a.none())
        .def("scores", scores)
        .def_prop_ro("n_rows", &Postings::n_rows);
}

}  // namespace hashweave
