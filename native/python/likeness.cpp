// The bindings that cut a table into words, find each row's neighbors, and compare pairs of rows.
#include "entities/blocking.h"
#include "likeness/comparison.h"
#include "likeness/counting.h"
#include "python/arguments.h"

namespace hashweave {
namespace {

// From a hashweave.entities.encoding.Wording.
Wording as_wording(Arrays& arrays, nb::handle given) {
    const auto n_columns = nb::cast<size_t>(given[0]), n_texts = nb::cast<size_t>(given[1]);
    const auto entries = arrays.get<uint64_t>(given[3]);
    const auto starts = arrays.get<uint32_t>(given[5]);
    return {(starts.size - 1) / n_columns,
            n_columns,
            n_texts,
            entries.size / 2,
            reinterpret_cast<const char*>(arrays.get<uint8_t>(given[2]).data),
            reinterpret_cast<const Wording::Entry*>(entries.data),
            reinterpret_cast<const Wording::Use*>(arrays.get<uint64_t>(given[4]).data),
            starts.data,
            arrays.get<uint16_t>(given[6], Wording::kGrams)};
}

const WordField* as_fields(Arrays& arrays, nb::handle given, const Wording& wording) {
    return reinterpret_cast<const WordField*>(arrays.get<float>(given, 2 * wording.n_columns));
}

// The part's words, and its rows' keys by column.
nb::tuple cut(const nb::list& given, size_t n_rows) {
    std::vector<Text> texts;
    for (const nb::handle text : given)
        texts.push_back(text.is_none() ? Text{} : as_text(text, n_rows));
    Buffer<uint64_t> keys(n_rows * texts.size());
    std::string part;
    without_gil(1, [&](Job& job) { part = cut_part(texts, n_rows, keys.data(), job); });
    return nb::make_tuple(nb::bytes(part.data(), part.size()),
                          to_numpy(keys, n_rows, texts.size()));
}

nb::tuple count(const nb::list& given, size_t n_columns, size_t n_texts, nb::handle places,
                nb::handle is_counted, size_t split) {
    if (!n_columns || n_texts > n_columns) throw nb::value_error("wrong number of columns");
    Arrays arrays;
    std::vector<std::string_view> parts;
    for (const nb::handle part : given) {
        const auto bytes = arrays.get<uint8_t>(part);
        parts.emplace_back(reinterpret_cast<const char*>(bytes.data), bytes.size);
    }
    const size_t n_rows = nb::len(places);
    const TableShape shape{n_rows,
                           n_columns,
                           n_texts,
                           arrays.places(places, n_rows, n_rows),
                           arrays.get<uint8_t>(is_counted, n_rows),
                           split};
    CountedWords found;
    without_gil(0, [&](Job& job) { found = count_words(parts, shape, job); });
    return to_vectors(found.letters, found.entries, found.uses, found.starts, found.gram_weights);
}

RowLists as_lists(Arrays& arrays, nb::handle given) {
    const auto starts = arrays.get<uint32_t>(given[0]);
    if (!starts.size) throw nb::value_error("wrong size of array");
    const size_t size = starts.data[starts.size - 1];
    return {starts.size - 1, starts.data, arrays.get<uint32_t>(given[1], size),
            arrays.get<uint8_t>(given[2], size)};
}

// The lists of words, and those of their pairs if they are wanted.
nb::tuple list(nb::handle given, nb::handle fields, nb::handle is_target, bool in_pairs) {
    Arrays arrays;
    const Wording wording = as_wording(arrays, given);
    const WordField* by_column = as_fields(arrays, fields, wording);
    const uint8_t* mask = arrays.get<uint8_t>(is_target, wording.n_rows);
    OwnedLists words, pairs{Buffer<uint32_t>(1), Buffer<uint32_t>(0), Buffer<uint8_t>(0)};
    pairs.starts[0] = 0;
    without_gil(1, [&](Job& job) {
        words = list_words(wording, by_column, mask, job);
        const RowLists lists{wording.n_words, words.starts.data(), words.rows.data(), nullptr};
        if (in_pairs) pairs = list_word_pairs(wording, lists, mask, job);
    });
    return nb::make_tuple(to_vectors(words.starts, words.rows, words.bytes),
                          to_vectors(pairs.starts, pairs.rows, pairs.bytes));
}

nb::object neighbors(nb::handle given, nb::handle fields, const nb::tuple& lists,
                     nb::handle queries, size_t n_postings, size_t most, size_t fewest,
                     float least_share) {
    Arrays arrays;
    const Wording wording = as_wording(arrays, given);
    const Blocking index{wording, as_fields(arrays, fields, wording), as_lists(arrays, lists[0]),
                         as_lists(arrays, lists[1])};
    if (!n_postings || !most || index.words.n_keys != wording.n_words) {
        throw nb::value_error("wrong effort or lists");
    }
    const size_t size = nb::len(queries);
    const int32_t* rows = arrays.places(queries, size, wording.n_rows);
    Buffer<int32_t> found(size * most);
    without_gil(0, [&](Job& job) {
        find_neighbors(index, rows, size, {n_postings, most, fewest, least_share}, found.data(),
                       job);
    });
    return to_numpy(found, size, most);
}

// The fields of a hashweave.entities.compare.Comparisons, after its rows.
nb::tuple compare_pairs(nb::handle given, nb::handle sources, nb::handle keys, nb::handle counts,
                        nb::handle surprise, nb::handle implications, nb::handle weights,
                        size_t n_right, nb::handle first, nb::handle second,
                        const nb::list& nearness) {
    Arrays arrays;
    const Wording wording = as_wording(arrays, given);
    const size_t width = wording.n_columns, n_rows = wording.n_rows, size = nb::len(first);
    const Compared table{wording,
                         arrays.places(sources, width, width),
                         arrays.get<uint64_t>(keys, n_rows * width),
                         arrays.get<uint8_t>(counts, n_rows * width),
                         arrays.get<uint8_t>(surprise, 256 * width),
                         arrays.get<float>(implications, width * width),
                         arrays.get<float>(weights, width),
                         n_right};
    PairsToCompare pairs{
        size, arrays.places(first, size, n_rows), arrays.places(second, size, n_rows), {}};
    for (size_t source = 0; source < width; ++source) {
        const nb::object own = nearness[source];
        pairs.nearness.push_back(own.is_none() ? nullptr : arrays.get<int16_t>(own, size));
    }
    Buffer<uint8_t> terms(size * width * sizeof(Terms)), levels(size * width);
    Buffer<uint8_t> overlaps(size * sizeof(Overlap));
    Buffer<float> likeness(size);
    const Comparisons found{reinterpret_cast<Terms*>(terms.data()), levels.data(),
                            reinterpret_cast<Overlap*>(overlaps.data()), likeness.data()};
    without_gil(0, [&](Job& job) { compare(table, pairs, found, job); });
    return nb::make_tuple(to_numpy(terms, size, width, sizeof(Terms)),
                          to_numpy(levels, size, width), to_numpy(overlaps, size, sizeof(Overlap)),
                          to_numpy(likeness, size));
}

}  // namespace

void bind_likeness(nb::module_& module) {
    module.def("cut_words", cut)
        .def("count_words", count)
        .def("list_words", list)
        .def("find_neighbors", neighbors)
        .def("compare_pairs", compare_pairs);
}

}  // namespace hashweave
