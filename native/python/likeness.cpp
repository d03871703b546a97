// The binding of the comparison of records by their words.
#include "likeness/agreement.h"
#include "python/arguments.h"

namespace hashweave {
namespace {

void make(Wording* wording, size_t n_columns, size_t n_texts) {
    if (!n_columns || n_texts > n_columns) throw nb::value_error("wrong number of columns");
    new (wording) Wording(n_columns, n_texts);
}

// The rows' keys, by column.
nb::object add(Wording& wording, const nb::list& given, size_t n_rows) {
    const size_t n_columns = wording.n_columns();
    if (given.size() != n_columns) throw nb::value_error("wrong number of columns");
    std::vector<Text> texts;
    for (const nb::handle text : given)
        texts.push_back(text.is_none() ? Text{} : as_text(text, n_rows));
    Buffer<uint64_t> keys(n_rows * n_columns);
    without_gil(1, [&](Job& job) { wording.add(texts, n_rows, keys.data(), job); });
    return to_numpy(keys, n_rows, n_columns);
}

void count(Wording& wording, nb::handle rows, size_t split) {
    Arrays arrays;
    const size_t size = nb::len(rows);
    const int32_t* places = arrays.places(rows, size, wording.n_rows());
    without_gil(1, [&](Job& job) { wording.count(places, size, split, job); });
}

// Pairs by columns by the bytes of an Agreement, and pairs by those of an Overlap.
nb::tuple compare_pairs(const Wording& wording, nb::handle first, nb::handle second) {
    Arrays arrays;
    const size_t n_pairs = nb::len(first), n_rows = wording.n_rows();
    const int32_t* one = arrays.places(first, n_pairs, n_rows);
    const int32_t* other = arrays.places(second, n_pairs, n_rows);
    Buffer<uint8_t> agreements(n_pairs * wording.n_columns() * sizeof(Agreement));
    Buffer<uint8_t> overlaps(n_pairs * sizeof(Overlap));
    without_gil(0, [&](Job& job) {
        compare(wording, one, other, n_pairs, reinterpret_cast<Agreement*>(agreements.data()),
                reinterpret_cast<Overlap*>(overlaps.data()), job);
    });
    return nb::make_tuple(to_numpy(agreements, n_pairs, wording.n_columns(), sizeof(Agreement)),
                          to_numpy(overlaps, n_pairs, sizeof(Overlap)));
}

}  // namespace

void bind_likeness(nb::module_& module) {
    nb::class_<Wording>(module, "Wording")
        .def("__init__", make)
        .def("add", add)
        .def("count", count)
        .def("compare", compare_pairs);
}

}  // namespace hashweave
