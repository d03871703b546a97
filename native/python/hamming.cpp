// The binding of the Hamming index. Arrays that are not exactly right get a TypeError, upon which
// hashweave.index converts them or words the error.
#include <nanobind/stl/string_view.h>

#include "hamming/blocks.h"
#include "python/searching.h"

namespace hashweave {
namespace {

Queries as_codes(const View& view, const Layout& layout) {
    if (!view.holds("B") || view->ndim < 1 || view->ndim > 2 ||
        size_t(view->shape[view->ndim - 1]) != layout.code_bytes) {
        throw nb::type_error("not codes of this length");
    }
    const size_t n_bytes = view->len, width = layout.code_bytes;
    const uint8_t padding = low_bits(8 * width - layout.n_bits);
    for (size_t last = width - 1; padding && last < n_bytes; last += width) {
        if (view.data()[last] & padding) throw nb::type_error("bits in the padding");
    }
    return {view.data(), n_bytes / width};
}

Method method_named(std::string_view name) {
    if (name == "auto") return Method::kAuto;
    if (name == "scan") return Method::kScan;
    if (name == "mih") return Method::kTables;
    throw nb::value_error("unknown method");
}

// `body` is a saved index after its header: the blocks, and then a checksum for each.
void open_index(Index* index, uint32_t n_bits, std::string_view method, std::string_view kernel,
                size_t n_rows, const Bytes& body) {
    const Layout layout(n_bits);
    const size_t n_blocks = divide_up(n_rows, kBlockRows);
    if (n_rows > kMaxRows || body.size() != n_blocks * (layout.block_bytes + 8)) {
        throw nb::value_error("wrong size of body");
    }
    const uint8_t* checksums = body.data() + n_blocks * layout.block_bytes;
    new (index)
        Index({layout, n_rows, body.data(), checksums}, method_named(method), kernel_named(kernel));
}

// Hand the body of a saved index to `write`, piece by piece, and return the number of rows.
size_t write_body(const Index& index, const nb::callable& write) {
    const auto store = index.store();
    const Layout& layout = store->layout();
    const Buffer<uint64_t> checksums(store->n_blocks());
    for (size_t number = 0; number < store->n_blocks(); ++number) {
        const uint8_t* piece = store->piece(number);
        checksums[number] = checksum(layout, piece, number);
        write(nb::bytes(piece, layout.block_bytes));
        if (PyErr_CheckSignals()) throw nb::python_error();
    }
    write(nb::bytes(checksums.data(), checksums.n_bytes()));
    return store->n_rows();
}

void add(Index& index, nb::handle codes) {
    const View view(codes);
    const Queries rows = as_codes(view, index.layout());
    without_gil(1, [&](Job& job) { index.add(rows.codes, rows.count, job); });
}

nb::tuple search(Index& index, nb::handle codes, nb::handle mask, size_t k, size_t threads) {
    const View view(codes);
    const Queries queries = as_codes(view, index.layout());
    const MaskView kept(mask);
    Nearest found;
    without_gil(threads, [&](Job& job) { found = index.nearest(queries, k, kept.flags, job); });
    return nb::make_tuple(to_numpy(found.rows, queries.count, found.k),
                          to_numpy(found.distances, queries.count, found.k));
}

nb::tuple nearest_real(Index& index, nb::handle values, nb::handle mask, size_t k, size_t threads) {
    const FloatsView queries(values, index.layout().n_bits);
    const MaskView kept(mask);
    Ranked found;
    without_gil(threads, [&](Job& job) {
        found = index.nearest_real(queries.data, queries.count, k, kept.flags, job);
    });
    return to_matrices(found, queries.count);
}

nb::tuple within(Index& index, nb::handle codes, nb::handle mask, uint32_t radius, size_t threads) {
    const View view(codes);
    const Queries queries = as_codes(view, index.layout());
    const MaskView kept(mask);
    Within found;
    without_gil(threads, [&](Job& job) { found = index.within(queries, radius, kept.flags, job); });
    return to_vectors(found.offsets, found.rows, found.distances);
}

nb::tuple pairs(Index& index, nb::handle mask, uint32_t radius, size_t threads) {
    const MaskView kept(mask);
    Pairs found;
    without_gil(threads, [&](Job& job) { found = index.pairs(radius, kept.flags, job); });
    return to_vectors(found.first, found.second, found.distances);
}

void define_errors(nb::module_& module) {
    const auto define = [&](const char* name, const char* full_name) {
        PyObject* type = PyErr_NewException(full_name, nullptr, nullptr);
        module.attr(name) = nb::handle(type);
        return type;
    };
    static PyObject* const damaged = define("DamagedBlock", "hashweave._native.DamagedBlock");
    static PyObject* const refused = define("Refused", "hashweave._native.Refused");
    nb::register_exception_translator([](const std::exception_ptr& failure, void*) {
        try {
            std::rethrow_exception(failure);
        } catch (const DamagedBlock& block) {
            PyErr_Format(damaged, "%zu", block.number);
        } catch (const WrongMask& mask) {
            PyErr_Format(
                refused,
                "The mask has %zu values, but the index has %zu rows. It needs one for each row.",
                mask.n_flags, mask.n_rows);
        } catch (const Refused& refusal) {
            PyErr_SetString(refused, refusal.reason);
        }
    });
}

}  // namespace

void bind_hamming(nb::module_& module) {
    define_errors(module);
    module.attr("BLOCK_ROWS") = kBlockRows;
    module.attr("MAX_ROWS") = kMaxRows;
    module.def("block_bytes", [](uint32_t n_bits) { return Layout(n_bits).block_bytes; });
    module.def("kernels", [] {
        nb::list names;
        for (const Kernel& kernel : usable_kernels()) names.append(kernel.name);
        return names;
    });

    nb::class_<Index>(module, "Index")
        .def("__init__", open_index, nb::keep_alive<1, 6>())
        .def("add", add)
        .def("search", search, "queries"_a, "mask"_a.none(), "k"_a, "threads"_a)
        .def("search_real", nearest_real, "queries"_a, "mask"_a.none(), "k"_a, "threads"_a)
        .def("within", within, "queries"_a, "mask"_a.none(), "radius"_a, "threads"_a)
        .def("pairs", pairs, "mask"_a.none(), "radius"_a, "threads"_a)
        .def("write_body", write_body)
        .def_prop_ro("n_rows", [](const Index& index) { return index.store()->n_rows(); })
        .def_prop_ro("n_bytes", &Index::n_bytes)
        .def_prop_ro("n_by_tables", &Index::n_by_tables);
}

}  // namespace hashweave
