// hashweave._native: the module, to which each part of the core adds its own names.
#include "python/binding.h"

namespace hashweave {
namespace {

constexpr std::string_view kKinds = "fiu";
nb::handle empty, types[3][9];

}  // namespace

// Before Python 3.14, a daemon thread that asks for the GIL during shutdown is ended by unwinding
// its stack, which aborts the process from inside C++ code. Later versions park it, and so does
// this.
void take_gil(PyThreadState* thread) {
    try {
        PyEval_RestoreThread(thread);
    } catch (...) {
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
}

nb::object empty_array(const nb::tuple& shape, char kind, size_t item_bytes) {
    nb::handle& type = types[kKinds.find(kind)][item_bytes];
    if (!type) {
        const char name[] = {kind, char('0' + item_bytes), 0};
        type = nb::module_::import_("numpy").attr("dtype")(+name).release();
    }
    return empty(shape, type);
}

}  // namespace hashweave

NB_MODULE(_native, module) {
    using namespace hashweave;
    // An index that a daemon thread still holds at exit is no leak worth a warning.
    nb::set_leak_warnings(false);
    empty = nb::getattr(nb::module_::import_("numpy"), "empty").release();
    bind_features(module);
    bind_hamming(module);
    bind_vectors(module);
    bind_words(module);
    bind_search(module);
    bind_arrow(module);
    bind_likeness(module);
    bind_entities(module);
    bind_checksums(module);
}
