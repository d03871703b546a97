// The binding of the comparison of records by their words.
#include "likeness/wording.h"
#include "python/arguments.h"

namespace hashweave {
namespace {

// Each column is whether it holds codes, and the list of the columns that it repeats.
void make(Wording* wording, const Lexicon& lexicon, const nb::list& given) {
    std::vector<WordedColumn> columns;
    for (const nb::handle column : given) {
        columns.push_back({nb::cast<bool>(column[0]), {}});
        for (const nb::handle other : column[1]) {
            columns.back().repeats.push_back(nb::cast<uint32_t>(other));
            if (columns.back().repeats.back() >= given.size())
                throw nb::index_error("no such column");
        }
    }
    if (columns.empty()) throw nb::value_error("no columns");
    new (wording) Wording(lexicon, std::move(columns));
}

// The rows' keys, by column.
nb::object add(Wording& wording, const nb::list& given, size_t n_rows) {
    const size_t n_columns = wording.n_columns(), first = wording.n_rows();
    if (given.size() != n_columns) throw nb::value_error("wrong number of columns");
    std::vector<Text> texts;
    for (const nb::handle text : given)
        texts.push_back(text.is_none() ? Text{} : as_text(text, n_rows));
    Buffer<uint32_t> keys(n_rows * n_columns);
    without_gil(1, [&](Job& job) {
        wording.add(texts, n_rows, job);
        for (size_t at = 0; at < n_rows * n_columns; ++at) {
            keys[at] = wording.key(first + at / n_columns, at % n_columns);
        }
    });
    return to_numpy(keys, n_rows, n_columns);
}

nb::object overlaps(const Wording& wording) {
    const std::vector<float> shares = wording.overlaps();
    Buffer<float> found(shares.size());
    std::copy(shares.begin(), shares.end(), found.data());
    return to_numpy(found, wording.n_columns(), wording.n_columns());
}

// Pairs by columns by the four numbers of an Agreement.
nb::object compare(const Wording& wording, nb::handle first, nb::handle second) {
    Arrays arrays;
    const size_t n_pairs = nb::len(first), n_rows = wording.n_rows();
    const int32_t* one = arrays.places(first, n_pairs, n_rows);
    const int32_t* other = arrays.places(second, n_pairs, n_rows);
    constexpr size_t kNumbers = sizeof(Agreement) / sizeof(float);
    Buffer<float> found(n_pairs * wording.n_columns() * kNumbers);
    without_gil(0, [&](Job& job) {
        wording.compare(one, other, n_pairs, reinterpret_cast<Agreement*>(found.data()), job);
    });
    return to_numpy(found, n_pairs, wording.n_columns(), kNumbers);
}

}  // namespace

void bind_likeness(nb::module_& module) {
    nb::class_<Wording>(module, "Wording")
        .def("__init__", make, nb::keep_alive<1, 2>())
        .def("add", add)
        .def("overlaps", overlaps)
        .def("compare", compare);
}

}  // namespace hashweave
