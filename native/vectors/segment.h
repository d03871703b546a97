// Encoded rows on their side, in order of partition.
//
// A segment is a run of columns (hamming/kernels/kernel.h), each of which holds
//
//   n_bits planes  of 64 bytes: the signs
//   1 plane        zeros, with which a query pads its lists of planes
//   1 plane        the places that hold a row
//   Corrections    each row's scale and shift, and each group's partition
//   512 uint32     each row's number, in the order of a plane's bits; an empty place has any row's
//
// A place is empty, with zeros in its planes and corrections, if it is padding or its row was
// removed.
//
// A partition fills whole groups of 16 places, and columns are shared by neighboring partitions. So
// little is padding, and a query scores all of any column that it reads.
//
// Saved indexes hold these very bytes, so a change here is a new version of the file format.
#pragma once

#include <vector>

#include "hamming/kernels/kernel.h"

namespace hashweave {

struct ColumnTail {
    uint64_t held[kColumnWords];
    Corrections corrections;
    uint32_t rows[kColumnRows];
};

inline size_t column_bytes(size_t n_bits) {
    return (n_bits + 1) * kColumnBytes + sizeof(ColumnTail);
}

class Segment {
  public:
    // The columns must outlive the segment, and hold each row from `first_row` to before `end_row`
    // once, unless it was removed. Throws std::invalid_argument if they name a row or a partition
    // that is not there.
    Segment(const uint8_t* columns, size_t n_columns, size_t n_bits, size_t n_partitions,
            size_t first_row, size_t end_row);

    size_t n_columns() const { return sizes_.size(); }
    size_t n_bits() const { return n_bits_; }
    size_t n_partitions() const { return ranges_.size(); }
    size_t first_row() const { return first_row_; }
    size_t end_row() const { return end_row_; }
    const std::vector<uint32_t>& removed() const { return removed_; }

    const uint8_t* planes(size_t column) const { return columns_ + column * column_bytes(n_bits_); }
    const ColumnTail& tail(size_t column) const {
        return reinterpret_cast<const ColumnTail*>(planes(column + 1))[-1];
    }
    uint32_t n_rows_in(size_t column) const { return sizes_[column]; }

    // The columns that hold a partition, and the scales of its rows.
    struct Range {
        uint32_t begin = 0, end = 0;
        size_t n_rows = 0;
        double squares = 0;
        float greatest = 0;
    };
    const Range& range(size_t partition) const { return ranges_[partition]; }

    // The mean scale in the first column that has rows, from the start of a range on, or 0.
    float mean_scale(const Range& range) const;

  private:
    void find_removed();

    const uint8_t* columns_;
    size_t n_bits_, first_row_, end_row_;
    std::vector<uint32_t> sizes_, removed_;
    std::vector<float> mean_scales_;
    std::vector<Range> ranges_;
};

}  // namespace hashweave
