#include "hamming/weights.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "hamming/bits.h"

namespace hashweave {

float Weights::least_step(Sizes sizes, size_t count, uint32_t n_digits) {
    const double most = low_bits(n_digits), room = low_bits(kSumLevels - 1);
    double step = sizes.largest / most;
    // Rounding adds less than 1 to each.
    if (most * count > room) step = std::max(step, sizes.total / (room - count));
    return std::max(float(step), 1e-37f);
}

Weights::Weights(const RealKernel& kernel, const float* values, size_t count, float step,
                 uint32_t n_digits, float* whole)
    : kernel_(kernel), n_words_(divide_up(count, 64)) {
    const size_t line = 64 * n_words_;
    std::vector<uint8_t> sizes(2 * line);
    const Rounded sums =
        kernel.round(values, count, 1 / step, low_bits(n_digits), whole, &sizes[0], &sizes[line]);
    total_ = sums.sizes - 2 * sums.negative;
    query_.n_digits = bit_width(sums.digits);
    query_.n_levels = 1 + bit_width((sums.sizes + std::abs(total_)) / 2);

    listed_ = Buffer<uint64_t>(2 * n_words_ * query_.n_digits);
    uint64_t* next = listed_.data();
    size_t n_planes = 0;
    for (uint32_t digit = 0; digit < query_.n_digits; ++digit) {
        const uint8_t bit = 1 << (query_.n_digits - 1 - digit), *some = sizes.data();
        for (uint32_t& n_listed : query_.counts[digit]) {
            uint32_t n_own = 0;
            for (size_t word = 0; word < n_words_; ++word, some += 64) {
                n_own += popcount(*next++ = pack_flags(some, 64, bit));
            }
            n_planes += n_listed = divide_up(n_own, kPlanesAtOnce) * kPlanesAtOnce;
            query_.n_groups += n_listed / 32;
        }
    }
    planes_ = Buffer<uint32_t>(n_planes + kCacheLine / 4);
    query_.planes = planes_.data();
}

// With signs of -1 for a 0-bit and +1 for a 1-bit, the product is 2 S less the sum of all weights.
void Weights::set_scale(float unit, float extra) {
    query_.gain = 2 * unit;
    query_.offset = extra - unit * total_;
}

void Weights::lay_out(size_t step, size_t zero_plane) {
    uint32_t* next = planes_.data();
    for (uint32_t list = 0; list < 2 * query_.n_digits; ++list) {
        uint32_t* const end = kernel_.list(&listed_[list * n_words_], n_words_, step, next);
        std::fill_n(end, kPlanesAtOnce, zero_plane * step);
        next += query_.counts[list / 2][list % 2];
    }
}

}  // namespace hashweave
