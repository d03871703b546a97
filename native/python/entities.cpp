// The bindings that judge pairs of rows and cluster them.
#include "entities/clustering.h"
#include "entities/network.h"
#include "entities/ranks.h"
#include "python/arguments.h"

namespace hashweave {
namespace {

size_t columns_of(nb::handle matrix) { return nb::cast<size_t>(matrix.attr("shape")[1]); }

// From a hashweave.entities.compare.Comparisons, whose rows must be below `n_rows`.
ChosenPairs as_pairs(Arrays& arrays, nb::handle given, nb::handle places, size_t n_rows) {
    const size_t n_pairs = nb::len(given), size = nb::len(places);
    const size_t width = columns_of(given.attr("levels"));
    const auto bytes = [&](const char* name, size_t count) {
        return arrays.get<uint8_t>(given.attr(name), n_pairs * count);
    };
    return {size,
            width,
            arrays.places(places, size, n_pairs),
            arrays.places(given.attr("first"), n_pairs, n_rows),
            arrays.places(given.attr("second"), n_pairs, n_rows),
            reinterpret_cast<const Terms*>(bytes("terms", width * sizeof(Terms))),
            bytes("levels", width),
            reinterpret_cast<const Overlap*>(bytes("overlaps", sizeof(Overlap))),
            arrays.get<float>(given.attr("likeness"), n_pairs)};
}

// From a hashweave.entities.judge.inputs.Context.
Context as_context(Arrays& arrays, nb::handle given, const float* log_odds, size_t n_rows) {
    const auto ranks = [&](const char* name) {
        const nb::object own = given.attr(name);
        const auto ranked = arrays.get<float>(own[1]);
        return ScoreRanks{arrays.get<float>(own[0], n_rows * ScoreRanks::kDepth), ranked.data,
                          ranked.size / 2};
    };
    const nb::object partners = given.attr("partners");
    const auto summary = arrays.get<float>(given.attr("summary"));
    const int32_t* starts = arrays.get<int32_t>(partners[0], n_rows + 1);
    return {log_odds,
            summary.data,
            summary.size,
            arrays.get<float>(given.attr("degrees"), n_rows),
            arrays.get<double>(given.attr("odds"), n_rows),
            starts,
            arrays.get<int32_t>(partners[1], starts[n_rows]),
            arrays.get<float>(partners[2], starts[n_rows]),
            ranks("by_odds"),
            ranks("by_likeness")};
}

// `given` is a hashweave.entities.judge.inputs.Inputs.
nb::object describe(nb::handle given, nb::handle compared, nb::handle places, nb::handle log_odds) {
    Arrays arrays;
    const auto of_table = arrays.get<float>(given.attr("of_table"));
    const auto of_rows = arrays.get<float>(given.attr("of_rows"));
    const ChosenPairs pairs = as_pairs(arrays, compared, places, of_rows.size / 2);
    PairInputs inputs{of_table.data,
                      of_table.size,
                      of_rows.data,
                      arrays.get<float>(given.attr("weights"), pairs.n_sources),
                      nb::cast<bool>(given.attr("is_link")),
                      {}};
    if (const nb::object context = given.attr("context"); !context.is_none()) {
        const float* before = arrays.get<float>(log_odds, nb::len(compared));
        inputs.context = as_context(arrays, context, before, of_rows.size / 2);
    }
    Buffer<float> found(pairs.size * inputs.width());
    without_gil(0, [&](Job& job) { describe_pairs(inputs, pairs, found.data(), job); });
    return to_numpy(found, pairs.size, inputs.width());
}

// The chosen pairs' log odds, and their match weights by source.
nb::tuple judge(const nb::dict& layers, nb::handle by_level, nb::handle compared, nb::handle places,
                nb::handle of_pairs) {
    Arrays arrays;
    const auto layer = [&](nb::handle matrix, bool has_bias) {
        const size_t n_rows = nb::len(matrix), width = columns_of(matrix);
        if (!n_rows || !width) throw nb::value_error("empty layer");
        return Layer(arrays.get<float>(matrix, n_rows * width), n_rows, width, has_bias);
    };
    const Network network{layer(layers["terms"], false),  layer(layers["describe"], true),
                          layer(layers["pooled"], false), layer(layers["pair"], true),
                          layer(layers["combine"], true), layer(layers["decide"], true),
                          layer(by_level, false)};
    const ChosenPairs pairs = as_pairs(arrays, compared, places, INT32_MAX);
    const size_t width = columns_of(of_pairs);
    if (!network.fits(width) || network.by_level.n_inputs != pairs.n_sources * kLevels) {
        throw nb::value_error("the layers do not fit");
    }
    const float* whole = arrays.get<float>(of_pairs, pairs.size * width);
    Buffer<float> log_odds(pairs.size), evidence(pairs.size * pairs.n_sources);
    without_gil(0, [&](Job& job) {
        judge_pairs(network, pairs, whole, log_odds.data(), evidence.data(), job);
    });
    return nb::make_tuple(to_numpy(log_odds, pairs.size),
                          to_numpy(evidence, pairs.size, pairs.n_sources));
}

nb::object highest(nb::handle first, nb::handle second, nb::handle scores, size_t n_rows,
                   size_t depth, float floor) {
    Arrays arrays;
    const size_t size = nb::len(scores);
    const int32_t *one = arrays.places(first, size, n_rows),
                  *other = arrays.places(second, size, n_rows);
    const float* given = arrays.get<float>(scores, size);
    Buffer<float> top(n_rows * depth);
    without_gil(1, [&](Job&) {
        std::fill_n(top.data(), top.size(), floor);
        raise_highest(one, other, given, size, top.data(), depth);
    });
    return to_numpy(top, n_rows, depth);
}

nb::object ranks(nb::handle groups, nb::handle scores, size_t n_groups) {
    Arrays arrays;
    const size_t size = nb::len(scores);
    const int32_t* own = arrays.places(groups, size, n_groups);
    const double* given = arrays.get<double>(scores, size);
    Buffer<int32_t> found(size);
    without_gil(1, [&](Job&) { rank_within(own, given, size, n_groups, found.data()); });
    return to_numpy(found, size);
}

nb::object first_equal(nb::handle keys) {
    Arrays arrays;
    const auto given = arrays.get<uint64_t>(keys);
    Buffer<int32_t> found(given.size);
    without_gil(1, [&](Job&) { find_first_equal(given.data, given.size, found.data()); });
    return to_numpy(found, given.size);
}

void make_forest(Forest* forest, nb::handle labels, nb::handle rows, nb::handle columns,
                 nb::handle values, size_t n_same) {
    Arrays arrays;
    const size_t n_rows = nb::len(labels), size = nb::len(rows);
    const Constraints rules{size, arrays.places(rows, size, n_rows),
                            arrays.get<int32_t>(columns, size), arrays.get<int32_t>(values, size),
                            n_same};
    new (forest) Forest(arrays.places(labels, n_rows, n_rows), n_rows, rules);
}

void bind_pairs(Forest& forest, nb::handle first, nb::handle second) {
    Arrays arrays;
    const size_t size = nb::len(first);
    const int32_t *one = arrays.places(first, size, forest.n_rows()),
                  *other = arrays.places(second, size, forest.n_rows());
    for (size_t at = 0; at < size; ++at) forest.merge(forest.root(one[at]), forest.root(other[at]));
}

// Merges by two: each one's probability, and its stake.
nb::object merge_edges(Forest& forest, nb::handle first, nb::handle second, nb::handle weight,
                       nb::handle chance, nb::handle component, double cut) {
    Arrays arrays;
    const size_t size = nb::len(first);
    const Edges edges{size,
                      arrays.places(first, size, forest.n_rows()),
                      arrays.places(second, size, forest.n_rows()),
                      arrays.get<int32_t>(component, size),
                      arrays.get<double>(weight, size),
                      arrays.get<double>(chance, size)};
    std::vector<Merge> merges;
    without_gil(0, [&](Job& job) { merges = agglomerate(forest, edges, cut, job); });
    Buffer<double> found(2 * merges.size());
    for (size_t at = 0; at < merges.size(); ++at) {
        found[2 * at] = merges[at].chance, found[2 * at + 1] = merges[at].stake;
    }
    return to_numpy(found, merges.size(), size_t{2});
}

nb::object labels_of(Forest& forest) {
    Buffer<int32_t> found(forest.n_rows());
    forest.write_labels(found.data());
    return to_numpy(found, found.size());
}

}  // namespace

void bind_entities(nb::module_& module) {
    module.def("describe_pairs", describe, "inputs"_a, "pairs"_a, "places"_a, "log_odds"_a.none())
        .def("judge_pairs", judge)
        .def("highest", highest)
        .def("ranks_within", ranks)
        .def("first_equal", first_equal)
        .def("usable_cores", [] { return Job(0).threads_for(1e18); });
    nb::class_<Forest>(module, "Forest")
        .def("__init__", make_forest)
        .def("bind", bind_pairs)
        .def("agglomerate", merge_edges)
        .def("labels", labels_of);
}

}  // namespace hashweave
