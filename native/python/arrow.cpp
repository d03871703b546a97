// Columns of Python's values as one Arrow struct array, which Polars takes several times as fast
// as it makes a series of each. See "The Arrow C data interface".
#include <memory>
#include <string>
#include <vector>

#include "python/binding.h"

namespace hashweave {
namespace {

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    ArrowSchema **children, *dictionary;
    void (*release)(ArrowSchema*);
    void* private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void** buffers;
    ArrowArray **children, *dictionary;
    void (*release)(ArrowArray*);
    void* private_data;
};

constexpr int64_t kNullable = 2;

struct Node {
    std::string name, format;
    int64_t length = 0, n_nulls = 0;
    std::vector<std::vector<char>> buffers{1};  // first the bits that say which values are there
    std::vector<std::shared_ptr<Node>> children{};
};

template <class T>
void append(std::vector<char>& buffer, const T* items, size_t count = 1) {
    const char* const bytes = reinterpret_cast<const char*>(items);
    buffer.insert(buffer.end(), bytes, bytes + count * sizeof(T));
}

std::string_view content_of(nb::handle value, bool is_text) {
    Py_ssize_t size = 0;
    char* bytes = nullptr;
    if (is_text)
        bytes = const_cast<char*>(PyUnicode_AsUTF8AndSize(value.ptr(), &size));
    else
        PyBytes_AsStringAndSize(value.ptr(), &bytes, &size);
    if (!bytes) throw nb::python_error();
    return {bytes, size_t(size)};
}

// The format is that of integers, of floats, of text, or of lists, whose values are float32 bytes.
std::shared_ptr<Node> column_of(nb::handle name, std::string format, nb::handle values) {
    const bool is_text = format == "U", is_list = format == "+L", is_whole = format == "l";
    Node node{std::string(content_of(name, true)), std::move(format)};
    std::vector<char> held(nb::len(values) / 8 + 1), items, content;
    items.reserve(8 * nb::len(values) + 8);
    int64_t offset = 0;
    if (is_text || is_list) append(items, &offset);
    for (const nb::handle value : values) {
        const bool is_held = !value.is_none();
        held.at(node.length / 8) |= char(is_held << node.length % 8);
        ++node.length, node.n_nulls += !is_held;
        if (is_text || is_list) {
            const std::string_view own = is_held ? content_of(value, is_text) : "";
            if (is_list && content.empty()) content.reserve(own.size() * nb::len(values));
            append(content, own.data(), own.size());
            append(items, &(offset = content.size() / (is_list ? sizeof(float) : 1)));
        } else if (is_whole) {
            append(items, &(offset = is_held ? nb::cast<int64_t>(value) : 0));
        } else {
            const double number = is_held ? nb::cast<double>(value) : 0;
            append(items, &number);
        }
    }
    node.buffers[0] = std::move(held), node.buffers.push_back(std::move(items));
    if (is_list) node.children.push_back(std::make_shared<Node>(Node{"item", "f", offset}));
    if (is_text || is_list)
        (is_list ? *node.children[0] : node).buffers.push_back(std::move(content));
    return std::make_shared<Node>(std::move(node));
}

// What an exported schema or array points to. Its reader may release it on any thread.
template <class Exported>
struct Owner {
    std::shared_ptr<Node> node;
    std::vector<Exported> children;
    std::vector<Exported*> pointers{};
    std::vector<const void*> buffers{};
};

template <class Exported>
void release(Exported* exported) {
    const auto owner = static_cast<Owner<Exported>*>(exported->private_data);
    for (Exported& child : owner->children) {
        if (child.release) child.release(&child);
    }
    delete owner;
    exported->release = nullptr;
}

template <class Exported>
Exported exported(const std::shared_ptr<Node>& node) {
    const auto owner = new Owner<Exported>{node, {}};
    for (const auto& child : node->children) owner->children.push_back(exported<Exported>(child));
    for (Exported& child : owner->children) owner->pointers.push_back(&child);
    const int64_t n_children = node->children.size();
    if constexpr (std::is_same_v<Exported, ArrowSchema>) {
        return {node->format.c_str(),
                node->name.c_str(),
                nullptr,
                kNullable,
                n_children,
                owner->pointers.data(),
                nullptr,
                release,
                owner};
    } else {
        static constexpr int64_t kNothing = 0;
        for (const auto& own : node->buffers) {
            owner->buffers.push_back(own.empty() ? &kNothing
                                                 : static_cast<const void*>(own.data()));
        }
        if (!node->n_nulls) owner->buffers[0] = nullptr;
        return {node->length,
                node->n_nulls,
                0,
                int64_t(node->buffers.size()),
                n_children,
                owner->buffers.data(),
                owner->pointers.data(),
                nullptr,
                release,
                owner};
    }
}

template <class Exported>
nb::capsule capsule_of(const std::shared_ptr<Node>& node, const char* name) {
    return nb::capsule(new Exported(exported<Exported>(node)), name, [](void* given) noexcept {
        const std::unique_ptr<Exported> own(static_cast<Exported*>(given));
        if (own->release) own->release(own.get());
    });
}

struct ArrowColumns {
    // Each column is a name, a format and its values.
    explicit ArrowColumns(const nb::list& columns) {
        for (const nb::handle given : columns) {
            const auto own = column_of(given[0], std::string(content_of(given[1], true)), given[2]);
            if (!whole->children.empty() && own->length != whole->length)
                throw nb::value_error("wrong number of rows");
            whole->length = own->length, whole->children.push_back(own);
        }
    }

    std::shared_ptr<Node> whole = std::make_shared<Node>(Node{"", "+s"});
};

}  // namespace

void bind_arrow(nb::module_& module) {
    nb::class_<ArrowColumns>(module, "ArrowColumns")
        .def(nb::init<const nb::list&>())
        .def(
            "__arrow_c_array__",
            [](const ArrowColumns& columns, nb::handle) {
                return nb::make_tuple(capsule_of<ArrowSchema>(columns.whole, "arrow_schema"),
                                      capsule_of<ArrowArray>(columns.whole, "arrow_array"));
            },
            "requested_schema"_a.none() = nb::none());
}

}  // namespace hashweave
