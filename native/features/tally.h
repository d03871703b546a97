// Sums by column for one row: a hash table that is cheap to empty.
#pragma once

#include <algorithm>
#include <vector>

#include "common/basics.h"

namespace hashweave {

// In four sums, for one would have to wait for each addition.
inline double squared_length(const float* values, size_t size) {
    typedef double Two __attribute__((vector_size(16)));
    Two low{}, high{};
    size_t at = 0;
    for (; at + 4 <= size; at += 4) {
        const Two first{values[at], values[at + 1]}, second{values[at + 2], values[at + 3]};
        low += first * first, high += second * second;
    }
    double rest = low[0];
    for (; at < size; ++at) rest += double(values[at]) * values[at];
    return (rest + low[1]) + (high[0] + high[1]);
}

// Its entries are in the order in which they came. Each is a column of a group of views: hashed
// columns of different groups may coincide, but never meet.
class Tally {
  public:
    // Add each value to the entry of its column, which starts at 0.
    void add(const uint32_t* columns, const float* values, size_t count, uint32_t group) {
        if (size_ + count > values_.size()) grow(size_ + count);
        // Copies, which the compiler need not read again after each store.
        const Lookup lookup = this->lookup();
        uint32_t *const slots = slots_.data(), *const own = columns_.data();
        float* const sums = values_.data();
        size_t size = size_;
        std::fill_n(groups_.data() + size, count, group);
        for (size_t at = 0; at < count; ++at) {
            uint32_t& slot = slots[lookup.place_of(columns[at], group)];
            if (slot > lookup.stale) {
                sums[slot - lookup.stale - 1] += values[at];
            } else {
                own[size] = columns[at], sums[size] = values[at];
                slot = lookup.stale + uint32_t(++size);
            }
        }
        size_ = size;
    }

    float value(uint32_t column, uint32_t group) const {
        const uint32_t slot = slots_[lookup().place_of(column, group)];
        return slot > stale_ ? values_[slot - stale_ - 1] : 0;
    }

    void clear() {
        stale_ += uint32_t(size_), size_ = 0;
        if (stale_ > INT32_MAX) grow(0);
    }

    size_t size() const { return size_; }
    const uint32_t* columns() const { return columns_.data(); }
    const uint32_t* groups() const { return groups_.data(); }
    const float* values() const { return values_.data(); }
    float* values() { return values_.data(); }

  private:
    static constexpr size_t kFirstSize = 512, kSlotsAnEntry = 8;

    // A slot is free unless it exceeds `stale`, by one more than the number of its entry.
    struct Lookup {
        const uint32_t *slots, *columns, *groups;
        uint32_t mask, stale;

        size_t place_of(uint32_t column, uint32_t group) const {
            uint32_t at = (column + 1031 * group) & mask;
            for (; slots[at] > stale; at = (at + 1) & mask) {
                const size_t entry = slots[at] - stale - 1;
                if (columns[entry] == column && groups[entry] == group) break;
            }
            return at;
        }
    };

    Lookup lookup() const {
        return {slots_.data(), columns_.data(), groups_.data(), uint32_t(slots_.size() - 1),
                stale_};
    }

    void grow(size_t least) {
        size_t room = values_.size();
        while (room < least) room *= 2;
        columns_.resize(room), groups_.resize(room), values_.resize(room);
        slots_.assign(kSlotsAnEntry * room, 0), stale_ = 0;
        for (size_t at = 0; at < size_; ++at) {
            slots_[lookup().place_of(columns_[at], groups_[at])] = uint32_t(at + 1);
        }
    }

    std::vector<uint32_t> columns_ = std::vector<uint32_t>(kFirstSize), groups_ = columns_;
    std::vector<float> values_ = std::vector<float>(kFirstSize);
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(kSlotsAnEntry * kFirstSize);
    uint32_t stale_ = 0;
    size_t size_ = 0;
};

}  // namespace hashweave
