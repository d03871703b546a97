// The weighted scan: the counter of sliced.h sums signed planes, and the sums become scores.
#pragma once

#include "hamming/kernels/floats.h"

namespace hashweave {
namespace {

// The planes of a column. Before each group of them, some upcoming lines are sent for.
template <class R>
struct Planes {
    const uint8_t* start;
    Upcoming& upcoming;
    uint32_t n_at_once;

    HASHWEAVE_INLINE R read(size_t offset) const { return R::load(start + offset); }

    HASHWEAVE_INLINE void fetch() const {
        const uint32_t count = upcoming.n_lines < n_at_once ? upcoming.n_lines : n_at_once;
        upcoming.n_lines -= count;
#pragma GCC unroll 4
        for (uint32_t line = 0; line < count; ++line, upcoming.start += upcoming.step) {
            prefetch_early(reinterpret_cast<const void*>(upcoming.start));
        }
    }
};

// S in two's complement, by Horner's rule, so that planes of every weight enter the same adders.
// Negative planes are added to the complement, since ~(~S + x) = S - x. Planes enter a counter at
// level 1, so level 0 goes unused.
template <class R, uint32_t kLevels>
HASHWEAVE_INLINE void sum_planes(const WeighedColumn& column, const WeightedQuery& query,
                                 uint64_t (*sums)[kColumnWords]) {
    Upcoming upcoming = column.upcoming;
    const uint32_t n_at_once =
        upcoming.n_lines / (query.n_groups * kColumnBytes / R::kBytes + 1) + 1;
    for (size_t at = 0; at < kColumnBytes; at += R::kBytes) {
        Planes<R> some{column.planes + at, upcoming, n_at_once};
        Counter<R, kLevels + 1> counter;
#pragma GCC unroll 17
        for (uint32_t level = 0; level <= kLevels; ++level) counter.levels[level] = R::fill(0);
        const uint32_t* planes = query.planes;
        for (uint32_t digit = 0; digit < query.n_digits; ++digit) {
#pragma GCC unroll 16
            for (uint32_t level = kLevels; level > 0; --level) {
                counter.levels[level] = counter.levels[level - 1];
            }
#pragma GCC unroll 1
            for (const uint32_t count : query.counts[digit]) {
                counter.add_planes(some, planes, count);
                planes += count;
#pragma GCC unroll 16
                for (uint32_t level = 1; level <= kLevels; ++level) {
                    counter.levels[level] = counter.levels[level] ^ R::fill(~0U);
                }
            }
        }
#pragma GCC unroll 16
        for (uint32_t level = 0; level < kLevels; ++level) {
            counter.levels[level + 1].store(sums[level] + at / 8);
        }
    }
    Planes<R>{nullptr, upcoming, upcoming.n_lines}.fetch();
}

// One stage of transposing the 16 x 16 bits that lie in each half of a lane.
template <uint32_t kStep, uint32_t kLow, class Words>
HASHWEAVE_INLINE void swap_corners(Words* lines) {
#pragma GCC unroll 16
    for (uint32_t line = 0; line < kSumLevels; ++line) {
        if (line & kStep) continue;
        const Words upper = lines[line], lower = lines[line + kStep];
        lines[line] = (upper & kLow) | (lower << kStep & ~kLow);
        lines[line + kStep] = (upper >> kStep & kLow) | (lower & ~kLow);
    }
}

template <size_t kBytes, uint32_t kLevels>
HASHWEAVE_INLINE void score_sums(const uint64_t (*sums)[kColumnWords], const WeighedColumn& column,
                                 const WeightedQuery& query, const float* bases, float floor,
                                 Weighed& weighed) {
    using L = Lanes<kBytes>;
    using Words = typename L::Words;
    using Floats = typename L::Floats;
    const Corrections& by = *column.corrections;
    const float gain = query.gain / 65536, offset = query.offset;
    for (size_t lane = 0; lane < kGroupRows; lane += L::kCount) {
        Words lines[kSumLevels], passed[4] = {};
#pragma GCC unroll 16
        for (uint32_t level = 0; level < kSumLevels; ++level) {
            lines[level] = load_as<Words>(sums[level < kLevels ? level : kLevels - 1] + lane / 2);
        }
        swap_corners<8, 0x00FF00FF>(lines);
        swap_corners<4, 0x0F0F0F0F>(lines);
        swap_corners<2, 0x33333333>(lines);
        swap_corners<1, 0x55555555>(lines);
#pragma GCC unroll 32
        for (uint32_t group = 0; group < kGroups; ++group) {
            const size_t at = group * kGroupRows + lane;
            const Words sum = group < 16 ? lines[group % 16] << 16 : lines[group % 16] & 0xFFFF0000;
            const Floats value = HASHWEAVE_CONVERT(typename L::Integers(sum), Floats);
            const Floats score = load_as<Floats>(by.scales + at) * (value * gain + offset) +
                                 (load_as<Floats>(by.shifts + at) + bases[by.partitions[group]]);
            std::memcpy(weighed.scores + at, &score, kBytes);
            Words& some = passed[group % 4];  // four chains, of which none waits for another
            some = score >= floor ? some | 1U << group : some;
        }
        const Words all = (passed[0] | passed[1]) | (passed[2] | passed[3]);
        std::memcpy(weighed.passed + lane / 2, &all, kBytes);
    }
}

template <class R, size_t kBytes, uint32_t kLevels = 10>
void weigh(const WeighedColumn& column, const WeightedQuery& query, const float* bases, float floor,
           Weighed& weighed) {
    if constexpr (kLevels < kSumLevels) {
        if (query.n_levels > kLevels) {
            return weigh<R, kBytes, kLevels + 3>(column, query, bases, floor, weighed);
        }
    }
    alignas(kCacheLine) uint64_t sums[kLevels][kColumnWords];
    sum_planes<R, kLevels>(column, query, sums);
    score_sums<kBytes, kLevels>(sums, column, query, bases, floor, weighed);
}

[[maybe_unused]] uint32_t* list_bits(const uint64_t* words, size_t n_words, uint32_t step,
                                     uint32_t* offsets) {
    for (size_t at = 0; at < n_words; ++at) {
        for (uint64_t bits = words[at]; bits; bits &= bits - 1) {
            *offsets++ = (64 * at + lowest_bit(bits)) * step;
        }
    }
    return offsets;
}

// `R` holds planes, and a register of `kBytes` holds floats.
template <class R, size_t kBytes>
constexpr RealKernel real_kernel(decltype(RealKernel::list) list = list_bits) {
    return {weigh<R, kBytes>,       multiply<kBytes>,
            turn<kBytes>,           sizes_of,
            round_values,           list,
            products<kBytes>,       squared_distance<kBytes>,
            checksum_floats<kBytes>};
}

}  // namespace
}  // namespace hashweave
