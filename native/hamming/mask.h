// The rows that a search may return.
#pragma once

#include <mutex>

#include "common/memory.h"
#include "hamming/bits.h"

namespace hashweave {

// The caller's flags, a byte for each row, or null for all rows. Packing them takes a good part of
// the time of one query, so it is done only when someone asks for the plane.
class Mask {
  public:
    Mask(const uint8_t* flags, size_t n_rows) : flags_(flags), n_rows_(n_rows) {}

    const uint8_t* flags() const { return flags_; }

    // The share of rows kept, from a sample.
    double density() const;

    // The number of rows kept, or `limit` if that is less.
    size_t count_up_to(size_t limit) const;

    // A bit for each row, padded with zeros to whole blocks; and how many are set.
    const uint64_t* plane();
    size_t count();

    // The numbers of the rows kept.
    Buffer<uint32_t> rows();

  private:
    const uint8_t* flags_;
    size_t n_rows_;
    std::mutex packing_;
    Buffer<uint64_t> plane_;
    size_t count_ = 0;
};

// A mask that is not one flag for each row.
struct WrongMask {
    size_t n_flags, n_rows;
};

struct Flags {
    const uint8_t* data = nullptr;  // null for no mask
    size_t size = 0;

    Mask over(size_t n_rows) const {
        if (data && size != n_rows) throw WrongMask{size, n_rows};
        return {data, n_rows};
    }
};

}  // namespace hashweave
