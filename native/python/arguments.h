// Python's arrays and columns of text, as the bindings of features and words take them.
#pragma once

#include <deque>

#include "python/binding.h"
#include "text/tokens.h"

namespace hashweave {

// Holds the arrays of one call, so that they stay as they are while the GIL is let go.
class Arrays {
  public:
    template <class T>
    struct Items {
        const T* data;
        size_t size;
    };

    template <class T>
    Items<T> get(nb::handle array) {
        const View& view = views_.emplace_back(array);
        const std::string_view formats = std::is_floating_point_v<T> ? "fd"
                                         : std::is_signed_v<T>       ? "bhilq"
                                                                     : "BHILQ?";
        const std::string_view format = view->format ? view->format : "";
        if (format.size() != 1 || formats.find(format) == formats.npos ||
            view->itemsize != sizeof(T)) {
            throw nb::type_error("wrong type of array");
        }
        return {reinterpret_cast<const T*>(view.data()), size_t(view->len) / sizeof(T)};
    }

    template <class T>
    const T* get(nb::handle array, size_t size) {
        const Items<T> items = get<T>(array);
        if (items.size != size) throw nb::value_error("wrong size of array");
        return items.data;
    }

    // An array of `size` places among `count` things.
    const int32_t* places(nb::handle array, size_t size, size_t count) {
        const int32_t* found = get<int32_t>(array, size);
        for (size_t at = 0; at < size; ++at) {
            if (size_t(found[at]) >= count) throw nb::index_error("place out of range");
        }
        return found;
    }

  private:
    std::deque<View> views_;
};

// The rows of a folded column, which must outlast the result.
inline std::vector<std::string_view> rows_in(nb::handle column) {
    Py_ssize_t size;
    const char* bytes = PyUnicode_AsUTF8AndSize(column.ptr(), &size);
    if (!bytes) throw nb::python_error();
    return rows_of({bytes, size_t(size)});
}

// From a hashweave.features.base.TextColumn, which must outlast the result.
inline Text as_text(nb::handle given, size_t n_rows) {
    Text text{rows_in(given[0]), rows_in(given[2]), nb::cast<uint32_t>(given[1])};
    if (text.rows.size() != n_rows || (!text.latin.empty() && text.latin.size() != n_rows)) {
        throw nb::value_error("wrong number of rows");
    }
    return text;
}

}  // namespace hashweave
