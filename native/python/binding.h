// What the bindings share: arrays in and out, and calls that let go of the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>

#include "common/job.h"
#include "common/memory.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace hashweave {

void bind_arrow(nb::module_& module);
void bind_checksums(nb::module_& module);
void bind_entities(nb::module_& module);
void bind_features(nb::module_& module);
void bind_hamming(nb::module_& module);
void bind_likeness(nb::module_& module);
void bind_search(nb::module_& module);
void bind_vectors(nb::module_& module);
void bind_words(nb::module_& module);

using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// The memory of a contiguous array. A search by tables can take less time than nanobind's general
// conversion of an array, so the calls that matter use the buffer protocol themselves.
class View {
  public:
    explicit View(nb::handle array) {
        if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)) {
            PyErr_Clear();
            throw nb::type_error("not a contiguous array");
        }
    }
    View(const View&) = delete;
    ~View() { PyBuffer_Release(&view_); }

    uint8_t* data() const { return static_cast<uint8_t*>(view_.buf); }
    const Py_buffer* operator->() const { return &view_; }
    bool holds(std::string_view format) const { return view_.format && format == view_.format; }

  private:
    Py_buffer view_;
};

void take_gil(PyThreadState* thread);

// Call `work(job)` without the GIL, and let Python's signal handlers stop it.
template <class Work>
void without_gil(size_t threads, const Work& work) {
    PyThreadState* const thread = PyEval_SaveThread();
    std::exception_ptr failure;
    try {
        Job job(threads, [thread] {
            take_gil(thread);
            const bool raised = PyErr_CheckSignals() != 0;
            PyEval_SaveThread();
            return raised;
        });
        work(job);
    } catch (...) {
        failure = std::current_exception();
    }
    take_gil(thread);
    if (PyErr_Occurred()) throw nb::python_error();
    if (failure) std::rethrow_exception(failure);
}

// An uninitialised NumPy array, of a type such as "i4".
nb::object empty_array(const nb::tuple& shape, char kind, size_t item_bytes);

// A large result is handed over as it is. For a small one, copying is quicker.
template <class T, class... Sizes>
nb::object to_numpy(Buffer<T>& buffer, Sizes... shape) {
    if (buffer.n_bytes() <= 16 << 10) {
        const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
        nb::object array = empty_array(nb::make_tuple(shape...), kind, sizeof(T));
        std::memcpy(View(array).data(), buffer.data(), buffer.n_bytes());
        return array;
    }
    const nb::capsule owner(buffer.data(), [](void* items) noexcept { deallocate(items); });
    return nb::ndarray<nb::numpy, T>(buffer.release(), {shape...}, owner).cast();
}

template <class... Buffers>
nb::tuple to_vectors(Buffers&... buffers) {
    return nb::make_tuple(to_numpy(buffers, buffers.size())...);
}

}  // namespace hashweave
