#include "vectors/segment.h"

#include <algorithm>
#include <stdexcept>

namespace hashweave {

Segment::Segment(const uint8_t* columns, size_t n_columns, size_t n_bits, size_t n_partitions,
                 size_t first_row, size_t end_row)
    : columns_(columns),
      n_bits_(n_bits),
      first_row_(first_row),
      end_row_(end_row),
      sizes_(n_columns),
      mean_scales_(n_columns),
      ranges_(n_partitions) {
    uint32_t lowest = UINT32_MAX, highest = 0;
    size_t n_held = 0;
    for (uint32_t column = 0; column < n_columns; ++column) {
        const ColumnTail& own = tail(column);
        for (const uint64_t word : own.held) sizes_[column] += popcount(word);
        n_held += sizes_[column];
        for (const uint32_t row : own.rows) {
            lowest = std::min(lowest, row);
            highest = std::max(highest, row);
        }
        for (size_t group = 0; group < kGroups; ++group) {
            const size_t partition = own.corrections.partitions[group];
            if (partition >= n_partitions)
                throw std::invalid_argument("a partition is out of range");
            Range& range = ranges_[partition];
            if (!range.end) range.begin = column;
            range.end = column + 1;
            for (size_t lane = 0; lane < kGroupRows; ++lane) {
                const float scale = own.corrections.scales[group * kGroupRows + lane];
                const size_t bit = lane * kGroups + group;
                range.n_rows += own.held[bit / 64] >> bit % 64 & 1;
                range.squares += scale * scale;
                range.greatest = std::max(range.greatest, scale);
                mean_scales_[column] += scale;
            }
        }
        mean_scales_[column] /= std::max<uint32_t>(1, sizes_[column]);
    }
    if (first_row + n_held > end_row || (n_columns && (lowest < first_row || highest >= end_row))) {
        throw std::invalid_argument("a row is out of range");
    }
    if (first_row + n_held < end_row) find_removed();
}

void Segment::find_removed() {
    std::vector<bool> is_held(end_row_ - first_row_);
    for (size_t column = 0; column < n_columns(); ++column) {
        const ColumnTail& own = tail(column);
        for (size_t bit = 0; bit < kColumnRows; ++bit) {
            if (own.held[bit / 64] >> bit % 64 & 1) is_held[own.rows[bit] - first_row_] = true;
        }
    }
    for (size_t at = 0; at < is_held.size(); ++at) {
        if (!is_held[at]) removed_.push_back(first_row_ + at);
    }
}

float Segment::mean_scale(const Range& range) const {
    for (size_t column = range.begin; column < n_columns(); ++column) {
        if (sizes_[column]) return mean_scales_[column];
    }
    return 0;
}

}  // namespace hashweave
