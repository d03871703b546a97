// The binding of features, their scores and their random signs.
#include <algorithm>
#include <numeric>

#include "features/signs.h"
#include "python/arguments.h"

namespace hashweave {
namespace {

struct Vectors {
    size_t n_views;
    std::vector<Vector> rows;
};

// Each input is None, a column of text, a dense array, or the three arrays of a CSR matrix.
Batch as_batch(const Features& features, const nb::list& inputs, size_t n_rows, Arrays& arrays) {
    if (inputs.size() != features.n_views()) throw nb::value_error("wrong number of views");
    Batch batch{n_rows, {}};
    for (const nb::handle given : inputs) {
        Input& input = batch.inputs.emplace_back();
        if (given.is_none() || !n_rows) continue;
        if (!nb::isinstance<nb::tuple>(given)) {
            const auto values = arrays.get<float>(given);
            input = DenseRows{values.data, values.size / n_rows};
        } else if (nb::isinstance<nb::str>(given[0])) {
            input = as_text(given, n_rows);
        } else {
            const auto values = arrays.get<float>(given[2]);
            input = SparseRows{arrays.places(given[0], n_rows + 1, values.size + 1),
                               arrays.get<int32_t>(given[1], values.size), values.data};
        }
    }
    return batch;
}

void make_features(Features* features, const nb::list& views, nb::handle rarity) {
    std::vector<ViewSettings> settings;
    for (const nb::handle view : views) {
        settings.push_back({nb::cast<uint32_t>(view[0]), nb::cast<uint32_t>(view[1]),
                            nb::cast<double>(view[2]), nb::cast<bool>(view[3])});
        if (settings.back().group > views.size()) throw nb::value_error("no such group");
    }
    Arrays arrays;
    new (features) Features(std::move(settings), arrays.get<uint8_t>(rarity, kBuckets));
}

Vectors vectors(const Features& features, const nb::list& inputs, size_t n_rows) {
    Arrays arrays;
    const Batch batch = as_batch(features, inputs, n_rows, arrays);
    Vectors found{features.n_views(), {}};
    without_gil(0, [&](Job& job) { found.rows = features.vectors(batch, job); });
    return found;
}

// `passages` has None for each view, or a matrix and the row that each of its lines belongs to.
nb::tuple compare(const Features& features, const Vectors& queries, const nb::list& inputs,
                  const nb::list& passages, size_t n_rows, nb::handle owners, nb::handle places,
                  const nb::bytes& parts) {
    const size_t n_views = features.n_views(), n_pairs = nb::len(owners);
    if (queries.n_views != n_views || passages.size() != n_views || parts.size() != n_views + 1)
        throw nb::value_error("wrong number of views");
    Arrays arrays;
    const Batch records = as_batch(features, inputs, n_rows, arrays);
    Pairings asked{arrays.places(owners, n_pairs, queries.rows.size()),
                   arrays.places(places, n_pairs, n_rows), n_pairs,
                   reinterpret_cast<const uint8_t*>(parts.c_str()), std::vector<Passages>(n_views)};
    for (size_t view = 0; view < n_views; ++view) {
        const auto* dense = std::get_if<DenseRows>(&records.inputs[view]);
        if (!dense || passages[view].is_none()) continue;
        const size_t count = nb::len(nb::object(passages[view][1]));
        asked.passages[view] = {arrays.get<float>(passages[view][0], count * dense->width),
                                arrays.places(passages[view][1], count, n_rows), count};
    }
    const size_t n_parts = 1 + *std::max_element(asked.parts, asked.parts + n_views + 1);
    Buffer<double> products(n_parts * n_pairs), lengths(n_parts * n_pairs);
    without_gil(0, [&](Job& job) {
        features.compare(queries.rows, records, asked, products.data(), lengths.data(), job);
    });
    return nb::make_tuple(to_numpy(products, n_parts, n_pairs),
                          to_numpy(lengths, n_parts, n_pairs));
}

nb::object present(const Vectors& vectors) {
    Buffer<uint8_t> flags(vectors.rows.size() * vectors.n_views);
    uint8_t* next = flags.data();
    for (const Vector& row : vectors.rows)
        next = std::copy(row.present.begin(), row.present.end(), next);
    return to_numpy(flags, vectors.rows.size(), vectors.n_views);
}

nb::object projections(const Vectors& vectors, uint64_t seed, nb::handle tail, size_t n_bits) {
    Arrays arrays;
    const Signs signs{seed, arrays.get<float>(tail, vectors.n_views * n_bits), n_bits};
    Buffer<float> found(vectors.rows.size() * n_bits);
    without_gil(0, [&](Job& job) { project(vectors.rows, signs, found.data(), job); });
    return to_numpy(found, vectors.rows.size(), n_bits);
}

nb::tuple codes(const Features& features, const nb::list& inputs, size_t n_rows, uint64_t seed,
                nb::handle tail, size_t n_bits, float tolerance) {
    Arrays arrays;
    const Batch batch = as_batch(features, inputs, n_rows, arrays);
    const Signs signs{seed, arrays.get<float>(tail, features.n_views() * n_bits), n_bits};
    Buffer<uint8_t> found(n_rows * divide_up(n_bits, 8)), usable(n_rows);
    without_gil(0, [&](Job& job) {
        encode(features, batch, signs, tolerance, found.data(), usable.data(), job);
    });
    return nb::make_tuple(to_numpy(found, n_rows, divide_up(n_bits, 8)), to_numpy(usable, n_rows));
}

// Hashed columns are spread evenly, so a count of their high bits puts each almost in its place.
void append_in_order(const Tally& counts, std::vector<Entry>& entries) {
    const size_t first = entries.size(), size = counts.size();
    const auto bin = [&](size_t at) { return counts.columns()[at] * size >> kBucketBits; };
    std::vector<uint32_t> starts(size + 1);
    for (size_t at = 0; at < size; ++at) ++starts[bin(at) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    entries.resize(first + size);
    Entry* const own = entries.data() + first;
    for (size_t at = 0; at < size; ++at)
        own[starts[bin(at)]++] = {counts.columns()[at], 0, counts.values()[at]};
    for (size_t end = 1; end < size; ++end) {
        for (size_t at = end; at && own[at].column < own[at - 1].column; --at)
            std::swap(own[at], own[at - 1]);
    }
}

// The three arrays of a CSR matrix.
nb::tuple token_counts(nb::handle given, size_t n_rows) {
    const Text text = as_text(given, n_rows);
    Buffer<int32_t> offsets(n_rows + 1);
    std::vector<Entry> entries;
    without_gil(1, [&](Job& job) {
        Cleaner cleaner;
        Tally counts;
        for (size_t row = 0; row < n_rows; ++row, counts.clear(), job.poll()) {
            offsets[row] = int32_t(entries.size());
            count_tokens(text, row, cleaner, counts);
            append_in_order(counts, entries);
        }
    });
    offsets[n_rows] = int32_t(entries.size());
    Buffer<float> values(entries.size());
    Buffer<int32_t> columns(entries.size());
    for (size_t at = 0; at < entries.size(); ++at) {
        values[at] = entries[at].value, columns[at] = int32_t(entries[at].column);
    }
    return to_vectors(values, columns, offsets);
}

}  // namespace

void bind_features(nb::module_& module) {
    module.def("token_counts", token_counts);
    nb::class_<Vectors>(module, "Vectors").def("present", present).def("projections", projections);
    nb::class_<Features>(module, "Features")
        .def("__init__", make_features)
        .def("vectors", vectors)
        .def("codes", codes)
        .def("compare", compare);
}

}  // namespace hashweave
