// The loops over floats that go with the weighted scan, as templates over the width of a register.
#pragma once

#include <utility>  // for index_sequence alone, which has no code

#include "hamming/kernels/sliced.h"

namespace hashweave {
namespace {

template <size_t kBytes>
struct Lanes {
    typedef float Floats __attribute__((vector_size(kBytes)));
    typedef uint32_t Words __attribute__((vector_size(kBytes)));
    typedef std::int32_t Integers __attribute__((vector_size(kBytes)));
    static constexpr size_t kCount = kBytes / 4;
    static constexpr size_t kInLine = kCacheLine / kBytes;
};

constexpr size_t kLineFloats = kCacheLine / 4;

template <class To>
HASHWEAVE_INLINE To load_as(const void* from) {
    To value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class From>
HASHWEAVE_INLINE void store_as(void* to, From value) {
    std::memcpy(to, &value, sizeof value);
}

// The sum of a line's lanes, half onto half.
template <class T>
HASHWEAVE_INLINE T fold(const void* line) {
    typedef T Quarter __attribute__((vector_size(16)));
    Quarter parts[4];
    std::memcpy(parts, line, sizeof parts);
    const Quarter sums = (parts[0] + parts[2]) + (parts[1] + parts[3]);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// Call `add(part, a, b)` for each register of both arrays, and `add_rest(a, b)` for what is left.
template <size_t kBytes, class Add, class AddRest>
HASHWEAVE_INLINE void zip(const float* a, const float* b, size_t width, const Add& add,
                          const AddRest& add_rest) {
    using L = Lanes<kBytes>;
    size_t at = 0;
    while (at + kLineFloats <= width) {
        for (size_t part = 0; part < L::kInLine; ++part, at += L::kCount) {
            add(part, load_as<typename L::Floats>(a + at), load_as<typename L::Floats>(b + at));
        }
    }
    for (; at < width; ++at) add_rest(a[at], b[at]);
}

template <size_t kBytes>
Products products(const float* query, const float* row, size_t width) {
    using L = Lanes<kBytes>;
    typename L::Floats with_query[L::kInLine] = {}, with_self[L::kInLine] = {};
    Products rest{};
    zip<kBytes>(
        query, row, width,
        [&](size_t part, auto a, auto b) {
            with_query[part] += a * b;
            with_self[part] += b * b;
        },
        [&](float a, float b) {
            rest.with_query += a * b;
            rest.with_self += b * b;
        });
    return {fold<float>(with_query) + rest.with_query, fold<float>(with_self) + rest.with_self};
}

template <size_t kBytes>
float squared_distance(const float* query, const float* row, size_t width) {
    typename Lanes<kBytes>::Floats sums[Lanes<kBytes>::kInLine] = {};
    float rest = 0;
    zip<kBytes>(
        query, row, width, [&](size_t part, auto a, auto b) { sums[part] += (a - b) * (a - b); },
        [&](float a, float b) { rest += (a - b) * (a - b); });
    return fold<float>(sums) + rest;
}

// Every step can be undone, so no change of one word is lost. Files hold these sums.
template <size_t kBytes>
uint32_t checksum_floats(const float* row, size_t width, uint32_t seed) {
    using L = Lanes<kBytes>;
    using Words = typename L::Words;
    const auto mix = [](auto sum, auto word) { return (sum << 7 | sum >> 25) + word; };
    Words lanes[L::kInLine] = {};
    size_t at = 0;
    while (at + kLineFloats <= width) {
        for (size_t part = 0; part < L::kInLine; ++part, at += L::kCount) {
            lanes[part] = mix(lanes[part], load_as<Words>(row + at));
        }
    }
    uint32_t rest = ~seed, factors[kLineFloats];
    for (; at < width; ++at) rest = mix(rest, load_as<uint32_t>(row + at));
    for (uint32_t lane = 0; lane < kLineFloats; ++lane) factors[lane] = (2 * lane + 1) * 0x9E3779B1;
    for (size_t part = 0; part < L::kInLine; ++part) {
        lanes[part] =
            (lanes[part] ^ lanes[part] >> 15) * load_as<Words>(factors + part * L::kCount);
    }
    return fold<uint32_t>(lanes) + rest;
}

template <size_t kBytes, size_t kStrips, size_t kPoints>
void multiply_strips(const uint32_t* strips, const float* points, size_t width, float* products,
                     size_t line) {
    using L = Lanes<kBytes>;
    using Floats = typename L::Floats;
    for (size_t lane = 0; lane < kLineFloats; lane += L::kCount) {
        Floats lows[kStrips][kPoints] = {}, highs[kStrips][kPoints] = {};
        for (size_t at = 0; at < width; ++at) {
            for (size_t strip = 0; strip < kStrips; ++strip) {
                const auto both =
                    load_as<typename L::Words>(strips + (strip * width + at) * kLineFloats + lane);
                const Floats low = Floats(both << 16), high = Floats(both & 0xFFFF0000);
                for (size_t point = 0; point < kPoints; ++point) {
                    lows[strip][point] += low * points[point * width + at];
                    highs[strip][point] += high * points[point * width + at];
                }
            }
        }
        for (size_t strip = 0; strip < kStrips; ++strip) {
            for (size_t point = 0; point < kPoints; ++point) {
                float* const to = products + point * line + strip * kStripCentres + lane;
                store_as(to, lows[strip][point]);
                store_as(to + kLineFloats, highs[strip][point]);
            }
        }
    }
}

// Several sums grow at once, so that none waits for its last addition: those of several points, or
// for a lone point those of several strips.
template <size_t kBytes>
void multiply(const uint32_t* strips, size_t n_strips, const float* points, size_t n_points,
              size_t width, float* products) {
    constexpr size_t kAtOnce = kBytes == kCacheLine ? 8 : 4;  // what the registers hold
    const size_t line = n_strips * kStripCentres, n_together = n_points - n_points % kAtOnce;
    const auto run = [&](auto multiply_some, size_t strip, size_t point) {
        multiply_some(strips + strip * width * kLineFloats, points + point * width, width,
                      products + point * line + strip * kStripCentres, line);
    };
    for (size_t strip = 0; strip < n_strips; ++strip) {
        for (size_t point = 0; point < n_together; point += kAtOnce) {
            run(multiply_strips<kBytes, 1, kAtOnce>, strip, point);
        }
    }
    for (size_t point = n_together; point < n_points; ++point) {
        size_t strip = 0;
        for (; strip + 3 <= n_strips; strip += 3) run(multiply_strips<kBytes, 3, 1>, strip, point);
        if (strip + 2 == n_strips) run(multiply_strips<kBytes, 2, 1>, strip, point);
        if (strip + 1 == n_strips) run(multiply_strips<kBytes, 1, 1>, strip, point);
    }
}

constexpr float kHalfRoot = 0.70710678f;

// A stage of the Hadamard transform pairs the values that lie a step apart, from 1 upwards. These
// are the stages within one register.
template <size_t kStep, class Floats, size_t... kLanes>
HASHWEAVE_INLINE Floats pair_lanes(Floats values, std::index_sequence<kLanes...> lanes) {
    if constexpr (kStep == sizeof...(kLanes)) {
        return values;
    } else {
        const Floats others{values[kLanes ^ kStep]...}, signs{(kLanes & kStep ? -1.0f : 1.0f)...};
        return pair_lanes<2 * kStep>((others + values * signs) * kHalfRoot, lanes);
    }
}

template <size_t kBytes>
void hadamard(float* values, size_t size) {
    using L = Lanes<kBytes>;
    using Floats = typename L::Floats;
    for (size_t at = 0; at < size; at += L::kCount) {
        store_as(values + at, pair_lanes<1>(load_as<Floats>(values + at),
                                            std::make_index_sequence<L::kCount>()));
    }
    for (size_t step = L::kCount; step < size; step *= 2) {
        for (size_t pair = 0; pair < size / 2; pair += L::kCount) {
            float* const low = values + pair + (pair & -step);
            const Floats a = load_as<Floats>(low), b = load_as<Floats>(low + step);
            store_as(low, (a + b) * kHalfRoot);
            store_as(low + step, (a - b) * kHalfRoot);
        }
    }
}

template <size_t kBytes>
void turn(const float* __restrict from, const uint32_t* __restrict places,
          const float* __restrict signs, size_t count, float* __restrict to) {
    for (size_t at = 0; at < count; ++at) to[at] = from[places[at]] * signs[at];
    const size_t size = size_t{1} << (bit_width(count) - 1);
    hadamard<kBytes>(to, size);
    if (size < count) hadamard<kBytes>(to + count - size, size);
}

// Floats of one sign are ordered as their bits are, and a loop over those is vectorised.
Sizes sizes_of(const float* values, size_t count) {
    uint32_t largest = 0;
    for (size_t at = 0; at < count; ++at) {
        const uint32_t size = load_as<uint32_t>(values + at) & 0x7FFFFFFF;
        largest = size > largest ? size : largest;
    }
    typedef double Doubles __attribute__((vector_size(64)));
    Doubles parts{};
    size_t at = 0;
    for (; at + 8 <= count; at += 8) {
        Lanes<32>::Words some;
        std::memcpy(&some, values + at, sizeof some);
        parts += HASHWEAVE_CONVERT(Lanes<32>::Floats(some & 0x7FFFFFFF), Doubles);
    }
    double total = parts[0];
    for (; at < count; ++at) total += values[at] < 0 ? -values[at] : values[at];
    for (size_t part = 1; part < 8; ++part) total += parts[part];
    return {load_as<float>(&largest), total};
}

Rounded round_values(const float* __restrict values, size_t count, float factor, int most,
                     float* __restrict whole, uint8_t* __restrict positive,
                     uint8_t* __restrict negative) {
    Rounded sums{};
    for (size_t at = 0; at < count; ++at) {
        const uint32_t bits = load_as<uint32_t>(values + at), size_bits = bits & 0x7FFFFFFF;
        const int near = int(load_as<float>(&size_bits) * factor + 0.5f);
        const int size = near < most ? near : most, below = size & -(bits >> 31);
        whole[at] = size - 2 * below;
        positive[at] = size - below;
        negative[at] = below;
        sums.sizes += size;
        sums.negative += below;
        sums.digits |= size;
    }
    return sums;
}

}  // namespace
}  // namespace hashweave
