// The pigeonhole principle behind multi-index hashing (Norouzi, Punjani and Fleet, 2012).
//
// Take m disjoint substrings of the code. Step s looks at substring s % m, for the rows that differ
// from the query in exactly s / m of its bits. A row that steps 0 to s all miss differs in more
// than s bits. So those steps find every row within distance s, whether or not the substrings
// cover the whole code.
#pragma once

#include <vector>

#include "common/job.h"
#include "common/memory.h"
#include "hamming/bits.h"

namespace hashweave {

constexpr uint32_t kMaxSubstringBits = 28;

struct Substring {
    uint32_t first_bit;
    uint32_t width;

    size_t n_keys() const { return size_t{1} << width; }

    uint32_t key(const uint64_t* code) const {
        const uint32_t word = first_bit / 64, shift = first_bit % 64;
        uint64_t bits = code[word] >> shift;
        if (shift + width > 64) bits |= code[word + 1] << (64 - shift);
        return bits & (n_keys() - 1);
    }

    uint32_t distance(const uint64_t* a, const uint64_t* b) const {
        return popcount(key(a) ^ key(b));
    }
};

class Substrings : public std::vector<Substring> {
  public:
    // `count` substrings spread evenly over the code, none longer than `max_width`.
    Substrings(uint32_t n_bits, uint32_t count, uint32_t max_width);

    // Whether no step before `step` finds `b` from `a`. This keeps a row from being reported twice
    // without a record of the rows seen.
    bool is_first_to_find(uint32_t step, const uint64_t* a, const uint64_t* b) const {
        const uint32_t count = size();
        for (uint32_t table = 0; table < count && table < step; ++table) {
            if ((*this)[table].distance(a, b) * count + table < step) return false;
        }
        return true;
    }

    // How many of steps 0 to `last_step` find `b` from `a`.
    uint32_t times_found(uint32_t last_step, const uint64_t* a, const uint64_t* b) const;

    // The buckets that steps 0 to `last_step` look in, and the rows that they would hold if codes
    // were uniform, as a share of all rows.
    struct Extent {
        double n_buckets, share_of_rows;
    };
    Extent extent(uint32_t last_step) const;
};

// The number of ways to pick `count` of `width` bits.
double choose(uint32_t width, uint32_t count);

// Call `visit` with each word of `width` bits that has `count` set, for as long as it returns true.
template <class Visit>
bool for_each_flip(uint32_t width, uint32_t count, const Visit& visit) {
    if (!count) return visit(uint32_t{0});
    for (uint64_t flip = low_bits(count); flip >> width == 0;) {
        if (!visit(uint32_t(flip))) return false;
        const uint64_t carried = flip + (flip & -flip);
        flip = carried | (flip ^ carried) >> (2 + lowest_bit(flip));
    }
    return true;
}

// Rows sorted by the key of one substring. Bucket `key` has the entries from starts[key] up to
// starts[key + 1]. An entry is a row number and then the first `n_halves` 32-bit halves of its
// code.
struct Buckets {
    Buffer<uint32_t> starts;
    Buffer<uint32_t> entries;

    Buckets() = default;
    Buckets(Substring substring, const uint64_t* codes, size_t n_words, size_t n_rows,
            size_t n_halves, Job& job);
};

// A fixed sequence, so that the same calls always lead to the same choice of method.
class Sampler {
  public:
    size_t below(size_t limit) {
        state_ = state_ * 6364136223846793005 + 1442695040888963407;
        return (state_ >> 32) * limit >> 32;
    }

  private:
    uint64_t state_ = 0;
};

}  // namespace hashweave
