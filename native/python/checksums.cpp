// The checksums of records that are about to be stored, which docs/reference/formats.md specifies.
// They are those of the cells as SQLite will give them back, in version 2 of Python's marshal.
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "python/binding.h"

namespace hashweave {
namespace {

// CRC-32 by eight tables, one for each byte of a word.
const auto kRemainders = [] {
    std::array<std::array<uint32_t, 256>, 8> tables{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
        uint32_t remainder = byte;
        for (auto& table : tables) {
            for (int bit = 0; bit < 8; ++bit)
                remainder = remainder >> 1 ^ (remainder & 1) * 0xEDB88320;
            table[byte] = remainder;
        }
    }
    return tables;
}();

uint32_t crc32(const uint8_t* bytes, size_t size) {
    uint32_t sum = UINT32_MAX;
    for (; size >= 8; size -= 8, bytes += 8) {
        const uint64_t word = load_word(bytes) ^ sum;
        sum = 0;
        for (size_t at = 0; at < 8; ++at) sum ^= kRemainders[7 - at][word >> 8 * at & 0xFF];
    }
    for (; size; --size) sum = sum >> 8 ^ kRemainders[0][(sum ^ *bytes++) & 0xFF];
    return ~sum;
}

// One record's cells, spelt as marshal spells a tuple.
class MarshalledRecord {
  public:
    void start(size_t n_cells) { size_ = 0, put('(', int32_t(n_cells)); }

    // False unless it is sure what a column of this declared type makes of the value.
    bool add(PyObject* value, std::string_view declared) {
        if (value == Py_None) return append("N", 1), true;
        Py_ssize_t size;
        if (declared == "TEXT") {
            if (!PyUnicode_CheckExact(value)) return false;
            const char* const text = PyUnicode_AsUTF8AndSize(value, &size);
            if (!text) throw nb::python_error();
            return put('u', int32_t(size)), append(text, size), true;
        }
        if (declared == "BLOB") {
            char* bytes;
            if (!PyBytes_CheckExact(value)) return false;
            PyBytes_AsStringAndSize(value, &bytes, &size);
            return put('s', int32_t(size)), append(bytes, size), true;
        }
        if (PyFloat_CheckExact(value)) return add_float(PyFloat_AsDouble(value)), true;
        if (!PyLong_CheckExact(value)) return false;
        int overflow;
        add_integer(PyLong_AsLongLongAndOverflow(value, &overflow));
        return !overflow;
    }

    void add_integer(int64_t value) {
        if (value == int32_t(value)) return put('i', int32_t(value));
        uint16_t digits[5];
        int32_t count = 0;
        for (uint64_t rest = value < 0 ? -uint64_t(value) : value; rest; rest >>= 15) {
            digits[count++] = rest & 0x7FFF;
        }
        put('l', value < 0 ? -count : count), append(digits, 2 * count);
    }

    uint32_t checksum() const { return crc32(bytes_.data(), size_); }

  private:
    // SQLite stores NaN as null, and a whole number as an integer.
    void add_float(double value) {
        if (std::isnan(value)) return append("N", 1);
        const bool is_whole = std::abs(value) < 0x1p63 && value == double(int64_t(value));
        is_whole ? add_integer(int64_t(value)) : put('g', value);
    }

    template <class Number>
    void put(char mark, Number number) {
        append(&mark, 1), append(&number, sizeof number);
    }

    [[gnu::always_inline]] void append(const void* bytes, size_t size) {
        if (size_ + size > bytes_.size()) bytes_.resize(2 * (size_ + size));
        std::memcpy(bytes_.data() + size_, bytes, size);
        size_ += size;
    }

    std::vector<uint8_t> bytes_;
    size_t size_ = 0;
};

// Each column after the rows' numbers is a declared type and a list of values. The result is None
// if a value is of a type that SQLite may convert.
nb::object record_sums(int64_t first_row, size_t n_rows, const nb::list& columns) {
    std::vector<std::pair<std::string, nb::list>> cells;
    for (const nb::handle column : columns) {
        cells.emplace_back(nb::cast<nb::str>(column[0]).c_str(), nb::cast<nb::list>(column[1]));
        if (cells.back().second.size() != n_rows) throw nb::value_error("wrong number of rows");
    }
    Buffer<uint32_t> sums(n_rows);
    MarshalledRecord record;
    for (size_t row = 0; row < n_rows; ++row) {
        record.start(1 + cells.size());
        record.add_integer(first_row + int64_t(row));
        for (const auto& [declared, values] : cells) {
            if (!record.add(PyList_GetItem(values.ptr(), row), declared)) return nb::none();
        }
        sums[row] = record.checksum();
    }
    return to_numpy(sums, n_rows);
}

}  // namespace

void bind_checksums(nb::module_& module) { module.def("record_sums", record_sums); }

}  // namespace hashweave
