#include "hamming/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hamming/bits.h"

namespace hashweave {

// Floats of one sign are ordered as their bits are, and a loop over those is vectorised.
float Weights::largest(const float* values, size_t count) {
    uint32_t largest_bits = 0;
    for (size_t at = 0; at < count; ++at) {
        uint32_t bits;
        std::memcpy(&bits, values + at, 4);
        largest_bits = std::max(largest_bits, bits & 0x7FFFFFFF);
    }
    float largest;
    std::memcpy(&largest, &largest_bits, 4);
    return largest;
}

float Weights::least_step(const float* values, size_t count, uint32_t n_digits) {
    const double most = low_bits(n_digits), room = low_bits(kSumLevels - 1);
    double step = largest(values, count) / most;
    if (most * count > room) {
        double parts[8] = {};  // of which none waits for another
        size_t at = 0;
        for (; at + 8 <= count; at += 8) {
            for (size_t part = 0; part < 8; ++part) parts[part] += std::abs(values[at + part]);
        }
        for (; at < count; ++at) parts[0] += std::abs(values[at]);
        const double total = std::accumulate(parts, parts + 8, 0.0);
        step = std::max(step, total / (room - count));  // rounding adds less than 1 to each
    }
    return std::max(float(step), 1e-37f);
}

Weights::Weights(const float* values, size_t count, float step, uint32_t n_digits) : whole_(count) {
    const int most = int(low_bits(n_digits));
    const float inverse = 1 / step;
    int* const whole = whole_.data();
    int total = 0, sizes = 0, digits = 0;
    for (size_t at = 0; at < count; ++at) {
        const int size = std::min(int(std::abs(values[at]) * inverse + 0.5f), most);
        whole[at] = values[at] < 0 ? -size : size;
        total += whole[at];
        sizes += size;
        digits |= size;
    }
    total_ = total;
    query_.n_digits = bit_width(digits);
    query_.n_levels = 1 + bit_width((sizes + std::abs(total)) / 2);
}

// With signs of -1 for a 0-bit and +1 for a 1-bit, the product is 2 S less the sum of all weights.
void Weights::set_scale(float unit, float extra) {
    query_.gain = 2 * unit;
    query_.offset = extra - unit * total_;
}

void Weights::lay_out(size_t step, size_t zero_plane) {
    const size_t count = whole_.size(), n_words = divide_up(count, 64);
    std::vector<uint8_t> sizes(64 * n_words), negative(64 * n_words), flags(64 * n_words);
    std::transform(whole_.begin(), whole_.end(), sizes.begin(), [](int w) { return std::abs(w); });
    std::transform(whole_.begin(), whole_.end(), negative.begin(), [](int w) { return w < 0; });
    planes_.resize(query_.n_digits * (count + 2 * kPlanesAtOnce));
    uint32_t* next = planes_.data();
    for (uint32_t digit = 0; digit < query_.n_digits; ++digit) {
        const uint8_t bit = 1 << (query_.n_digits - 1 - digit);
        std::transform(sizes.begin(), sizes.end(), flags.begin(),
                       [bit](uint8_t size) { return size & bit; });
        for (const bool is_negative : {false, true}) {
            const uint32_t* const first = next;
            for (size_t at = 0; at < count; at += 64) {
                const uint64_t signs = pack_flags(&negative[at], 64);
                uint64_t listed = pack_flags(&flags[at], 64) & (is_negative ? signs : ~signs);
                for (; listed; listed &= listed - 1) *next++ = (at + lowest_bit(listed)) * step;
            }
            while ((next - first) % kPlanesAtOnce) *next++ = zero_plane * step;
            query_.counts[digit][is_negative] = next - first;
        }
    }
    query_.planes = planes_.data();
}

}  // namespace hashweave
