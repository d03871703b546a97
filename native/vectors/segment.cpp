#include "vectors/segment.h"

#include <algorithm>
#include <stdexcept>

namespace hashweave {

Segment::Segment(const uint8_t* columns, size_t n_columns, size_t n_bits, size_t n_partitions,
                 size_t first_row)
    : columns_(columns),
      n_bits_(n_bits),
      first_row_(first_row),
      end_row_(first_row),
      sizes_(n_columns),
      mean_scales_(n_columns),
      ranges_(n_partitions) {
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (uint32_t column = 0; column < n_columns; ++column) {
        const ColumnTail& own = tail(column);
        for (const uint64_t word : own.held) sizes_[column] += popcount(word);
        end_row_ += sizes_[column];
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
    if (n_columns && (lowest < first_row || highest >= end_row_)) {
        throw std::invalid_argument("a row is out of range");
    }
}

}  // namespace hashweave
