// The arguments and results that both indexes have. What is not exactly right gets a TypeError.
#pragma once

#include <optional>

#include "hamming/index.h"
#include "python/binding.h"

namespace hashweave {

class MaskView {
  public:
    explicit MaskView(nb::handle mask) {
        if (mask.is_none()) return;
        static const uint8_t nothing = 0;
        const View& view = view_.emplace(mask);
        if (!view.holds("?") || view->ndim != 1) throw nb::type_error("not a mask");
        flags = {view->len ? view.data() : &nothing, size_t(view->len)};
    }
    Flags flags;

  private:
    std::optional<View> view_;
};

// A matrix of `width` columns, or one row of it.
class FloatsView {
  public:
    FloatsView(nb::handle array, size_t width) : view_(array) {
        if (!view_.holds("f") || view_->ndim < 1 || view_->ndim > 2 ||
            size_t(view_->shape[view_->ndim - 1]) != width) {
            throw nb::type_error("not floats of this width");
        }
        data = reinterpret_cast<const float*>(view_.data());
        count = view_->len / sizeof(float) / width;
    }
    const float* data;
    size_t count;

  private:
    View view_;
};

inline const Kernel& kernel_named(std::string_view name) {
    for (const Kernel& kernel : usable_kernels()) {
        if (name == kernel.name) return kernel;
    }
    throw nb::value_error("unknown kernel");
}

inline nb::tuple to_matrices(Ranked& found, size_t n_queries) {
    return nb::make_tuple(to_numpy(found.rows, n_queries, found.k),
                          to_numpy(found.scores, n_queries, found.k));
}

}  // namespace hashweave
