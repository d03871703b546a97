// The loops over floats that go with the weighted scan, as templates over the width of a register.
#pragma once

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

// The sum of a line's lanes, half onto half.
template <class T>
HASHWEAVE_INLINE T fold(const void* line) {
    typedef T Quarter __attribute__((vector_size(16)));
    Quarter parts[4];
    std::memcpy(parts, line, sizeof parts);
    const Quarter sums = (parts[0] + parts[2]) + (parts[1] + parts[3]);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// The sum of `term(a[i], b[i])`, where `term` takes two floats or two registers of them.
template <size_t kBytes, class Term>
HASHWEAVE_INLINE float sum_terms(const float* a, const float* b, size_t width, const Term& term) {
    using L = Lanes<kBytes>;
    using Floats = typename L::Floats;
    Floats sums[L::kInLine] = {};
    size_t at = 0;
    while (at + kLineFloats <= width) {
        for (size_t part = 0; part < L::kInLine; ++part, at += L::kCount) {
            sums[part] += term(load_as<Floats>(a + at), load_as<Floats>(b + at));
        }
    }
    float rest = 0;
    for (; at < width; ++at) rest += term(a[at], b[at]);
    return fold<float>(sums) + rest;
}

template <size_t kBytes>
Products products(const float* query, const float* row, size_t width) {
    const auto times = [](auto a, auto b) { return a * b; };
    return {sum_terms<kBytes>(query, row, width, times), sum_terms<kBytes>(row, row, width, times)};
}

template <size_t kBytes>
float squared_distance(const float* query, const float* row, size_t width) {
    return sum_terms<kBytes>(query, row, width, [](auto a, auto b) { return (a - b) * (a - b); });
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

template <size_t kBytes, size_t kPoints>
HASHWEAVE_INLINE void multiply_strip(const uint32_t* strip, const float* points, size_t width,
                                     float* products, size_t line) {
    using L = Lanes<kBytes>;
    using Floats = typename L::Floats;
    for (size_t lane = 0; lane < kLineFloats; lane += L::kCount) {
        Floats lows[kPoints] = {}, highs[kPoints] = {};
        for (size_t at = 0; at < width; ++at) {
            const auto both = load_as<typename L::Words>(strip + at * kLineFloats + lane);
            const Floats low = Floats(both << 16), high = Floats(both & 0xFFFF0000);
            for (size_t point = 0; point < kPoints; ++point) {
                lows[point] += low * points[point * width + at];
                highs[point] += high * points[point * width + at];
            }
        }
        for (size_t point = 0; point < kPoints; ++point) {
            std::memcpy(products + point * line + lane, &lows[point], kBytes);
            std::memcpy(products + point * line + kLineFloats + lane, &highs[point], kBytes);
        }
    }
}

template <size_t kBytes>
void multiply(const uint32_t* strips, size_t n_strips, const float* points, size_t n_points,
              size_t width, float* products) {
    constexpr size_t kAtOnce = kBytes == kCacheLine ? 8 : 4;  // what the registers hold
    const size_t line = n_strips * kStripCentres;
    for (size_t first = 0; first < line; first += kStripCentres, strips += width * kLineFloats) {
        size_t point = 0;
        for (; point + kAtOnce <= n_points; point += kAtOnce) {
            multiply_strip<kBytes, kAtOnce>(strips, points + point * width, width,
                                            products + point * line + first, line);
        }
        for (; point < n_points; ++point) {
            multiply_strip<kBytes, 1>(strips, points + point * width, width,
                                      products + point * line + first, line);
        }
    }
}

// In Pease's form every stage is the same loop, which the compiler vectorises.
void hadamard(float* values, float* scratch, size_t size) {
    const auto stage = [half = size / 2](const float* __restrict from, float* __restrict to) {
        for (size_t at = 0; at < half; ++at) {
            to[at] = (from[2 * at] + from[2 * at + 1]) * 0.70710678f;
            to[half + at] = (from[2 * at] - from[2 * at + 1]) * 0.70710678f;
        }
    };
    for (size_t left = size; left > 1; left /= 4) {
        stage(values, scratch);
        if (left > 2) {
            stage(scratch, values);
        } else {
            std::memcpy(values, scratch, size * sizeof(float));
        }
    }
}

}  // namespace
}  // namespace hashweave
