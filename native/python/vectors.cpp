// The bindings of the vector index's parts, which hashweave.index.vectors puts together. A part
// keeps alive the tuple or the array that it was made from.
#include <nanobind/stl/string_view.h>

#include <cmath>

#include "python/searching.h"
#include "vectors/search.h"

namespace hashweave {
namespace {

template <class T, size_t kDimensions>
using Array = nb::ndarray<const T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

Metric metric_named(std::string_view name) {
    if (name == "cosine") return Metric::kCosine;
    if (name == "ip") return Metric::kInnerProduct;
    if (name == "l2") return Metric::kEuclidean;
    throw nb::value_error("unknown metric");
}

void make_quantiser(Quantiser* self, std::string_view metric, const Array<float, 1>& origin,
                    const Array<int32_t, 2>& shuffles, const Array<float, 2>& centres,
                    std::string_view kernel) {
    if (shuffles.shape(1) != centres.shape(1) || !origin.size()) {
        throw nb::value_error("the quantiser has an impossible shape");
    }
    new (self) Quantiser(metric_named(metric), {origin.data(), origin.data() + origin.size()},
                         {shuffles.data(), shuffles.data() + shuffles.size()}, centres.shape(1),
                         centres.data(), centres.shape(0), kernel_named(kernel));
}

nb::object place(const Quantiser& quantiser, nb::handle vectors) {
    const FloatsView rows(vectors, quantiser.width());
    Buffer<float> points(rows.count * quantiser.n_bits());
    without_gil(1, [&](Job&) { quantiser.place_rows(rows.data, rows.count, points.data()); });
    return to_numpy(points, rows.count, quantiser.n_bits());
}

nb::object assign(const Quantiser& quantiser, nb::handle points) {
    const FloatsView rows(points, quantiser.n_bits());
    Buffer<uint32_t> nearest(rows.count);
    without_gil(0, [&](Job& job) {
        quantiser.centres().assign(rows.data, rows.count, nearest.data(), job);
    });
    return to_numpy(nearest, rows.count);
}

nb::object encode(const Quantiser& quantiser, nb::handle vectors) {
    const FloatsView rows(vectors, quantiser.width());
    Buffer<uint8_t> codes(rows.count * quantiser.code_bytes());
    without_gil(0, [&](Job& job) { quantiser.encode(rows.data, rows.count, codes.data(), job); });
    return to_numpy(codes, codes.size());
}

void make_segment(Segment* self, const Quantiser& quantiser, const Bytes& columns, size_t first_row,
                  size_t end_row) {
    const size_t size = column_bytes(quantiser.n_bits());
    if (columns.size() % size ||
        reinterpret_cast<uintptr_t>(columns.data()) % alignof(ColumnTail)) {
        throw nb::value_error("not whole and aligned columns");
    }
    new (self) Segment(columns.data(), columns.size() / size, quantiser.n_bits(),
                       quantiser.centres().count(), first_row, end_row);
}

nb::object removed(const Segment& segment) {
    Buffer<int64_t> rows(segment.removed().size());
    std::copy(segment.removed().begin(), segment.removed().end(), rows.data());
    return to_numpy(rows, rows.size());
}

// A matrix with one column too many holds sealed vectors.
void make_originals(Originals* self, const Quantiser& quantiser, const nb::tuple& matrices) {
    std::vector<Run> runs;
    for (const nb::handle each : matrices) {
        const auto matrix = nb::cast<Array<float, 2>>(each, false);
        if (matrix.shape(1) - quantiser.width() > 1) throw nb::value_error("wrong width");
        runs.push_back({matrix.data(), matrix.shape(0), matrix.shape(1) > quantiser.width()});
    }
    new (self) Originals(quantiser, std::move(runs));
}

nb::object read(const Originals& originals, const Array<int64_t, 1>& rows, bool sealed) {
    const size_t width = originals.width() + sealed;
    Buffer<float> vectors(rows.size() * width);
    without_gil(1, [&](Job&) {
        for (size_t at = 0; at < rows.size(); ++at) {
            originals.read(rows.data()[at], sealed, &vectors[at * width]);
        }
    });
    return to_numpy(vectors, rows.size(), width);
}

nb::object merits(const Originals& originals, nb::handle vectors, const Array<int64_t, 2>& rows) {
    const FloatsView queries(vectors, originals.width());
    if (rows.shape(0) != queries.count) throw nb::value_error("not a line for each query");
    const size_t count = rows.shape(1);
    Buffer<float> found(rows.size());
    without_gil(0, [&](Job& job) {
        const size_t n_threads = job.threads_for(0.3 * originals.width() * rows.size());
        job.run(queries.count, n_threads, [&](size_t query) {
            std::vector<Rank> ranks(rows.data() + query * count, rows.data() + (query + 1) * count);
            originals.rescore(queries.data + query * originals.width(), ranks.data(), count, job);
            std::transform(ranks.begin(), ranks.end(), found.data() + query * count, score_of);
        });
    });
    return to_numpy(found, queries.count, count);
}

void make_searcher(Searcher* self, const Quantiser& quantiser, const nb::tuple& segments) {
    std::vector<const Segment*> parts;
    for (const nb::handle each : segments) parts.push_back(&nb::cast<const Segment&>(each));
    new (self) Searcher(quantiser, std::move(parts));
}

// Python gives an effort as (candidates, probes, margin, slack, deepens).
Effort as_effort(const nb::tuple& effort) {
    return {nb::cast<size_t>(effort[0]), nb::cast<double>(effort[1]), nb::cast<float>(effort[2]),
            nb::cast<float>(effort[3]), nb::cast<bool>(effort[4])};
}

nb::tuple search(const Searcher& searcher, nb::handle vectors, nb::handle mask, size_t k,
                 const nb::tuple& effort, const Originals* originals, size_t threads) {
    const FloatsView queries(vectors, searcher.quantiser().width());
    const MaskView kept(mask);
    if (originals && originals->width() != searcher.quantiser().width()) {
        throw nb::value_error("wrong width");
    }
    const Question question{queries.data, queries.count, k, as_effort(effort), kept.flags};
    Ranked found;
    without_gil(threads, [&](Job& job) {
        found = originals ? searcher.rerank(question, *originals, job)
                          : searcher.estimate(question, job);
    });
    return to_matrices(found, queries.count);
}

nb::tuple estimates(const Searcher& searcher, nb::handle vectors, nb::handle mask, size_t k,
                    float slack, size_t threads) {
    if (!(slack >= 0)) throw nb::value_error("the slack is negative");
    const FloatsView queries(vectors, searcher.quantiser().width());
    const MaskView kept(mask);
    const Question question{queries.data, queries.count, k, {k, INFINITY, 0, slack}, kept.flags};
    Ranked found;
    without_gil(threads, [&](Job& job) { found = searcher.estimate_confined(question, job); });
    return to_matrices(found, queries.count);
}

nb::tuple propose(const Searcher& searcher, nb::handle vectors, nb::handle mask, size_t k,
                  const nb::tuple& effort, size_t threads) {
    const FloatsView queries(vectors, searcher.quantiser().width());
    const MaskView kept(mask);
    const Question question{queries.data, queries.count, k, as_effort(effort), kept.flags};
    Ranked found;
    without_gil(threads, [&](Job& job) { found = searcher.propose(question, job); });
    return to_matrices(found, queries.count);
}

void define_errors(nb::module_& module) {
    static PyObject* const damaged =
        PyErr_NewException("hashweave._native.DamagedVector", nullptr, nullptr);
    module.attr("DamagedVector") = nb::handle(damaged);
    nb::register_exception_translator([](const std::exception_ptr& failure, void*) {
        try {
            std::rethrow_exception(failure);
        } catch (const DamagedVector& vector) {
            PyErr_Format(damaged, "%zu", vector.row);
        } catch (const BadVector&) {
            PyErr_SetString(PyExc_TypeError, "a vector of an unusable length");
        }
    });
}

}  // namespace

void bind_vectors(nb::module_& module) {
    define_errors(module);
    nb::class_<Quantiser>(module, "Quantiser")
        .def("__init__", make_quantiser)
        .def("place", place)
        .def("assign", assign)
        .def("encode", encode);
    nb::class_<Segment>(module, "Segment")
        .def("__init__", make_segment, "quantiser"_a, "columns"_a.noconvert(), "first_row"_a,
             "end_row"_a, nb::keep_alive<1, 3>())
        .def_prop_ro("end_row", &Segment::end_row)
        .def_prop_ro("removed", removed);
    nb::class_<Originals>(module, "Originals")
        .def("__init__", make_originals, nb::keep_alive<1, 3>())
        .def_prop_ro("n_rows", &Originals::n_rows)
        .def("read", read)
        .def("merits", merits);
    nb::class_<Searcher>(module, "Searcher")
        .def("__init__", make_searcher, nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def("search", search, "queries"_a, "mask"_a.none(), "k"_a, "effort"_a,
             "originals"_a.none(), "threads"_a)
        .def("estimates", estimates, "queries"_a, "mask"_a.none(), "k"_a, "slack"_a, "threads"_a)
        .def("propose", propose, "queries"_a, "mask"_a.none(), "k"_a, "effort"_a, "threads"_a)
        .def_prop_ro("n_visits", &Searcher::n_visits);
}

}  // namespace hashweave
