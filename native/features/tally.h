// Sums by column for one row: a hash table that is cheap to empty.
#pragma once

#include <vector>

#include "common/basics.h"

namespace hashweave {

// A column of a group of views. Hashed columns of different groups may coincide, but never meet.
struct Entry {
    uint32_t column;
    uint32_t group;
    float value;
};

// In four sums, for one would have to wait for each addition.
inline double squared_length(const Entry* entries, size_t size) {
    const auto square = [&](size_t at) { return double(entries[at].value) * entries[at].value; };
    double sums[4] = {};
    size_t at = 0;
    for (; at + 4 <= size; at += 4) {
        for (size_t lane = 0; lane < 4; ++lane) sums[lane] += square(at + lane);
    }
    for (; at < size; ++at) sums[0] += square(at);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

class Tally {
  public:
    // The entry's value, which starts at 0. The reference lasts until the next call.
    float& at(uint32_t column, uint32_t group) {
        const size_t place = place_of(column, group);
        uint32_t& slot = slots_[place];
        if (!slot) {
            entries_[size_] = {column, group, 0}, places_[size_] = uint32_t(place);
            slot = uint32_t(++size_);
            if (size_ == entries_.size()) return grow(), entries_[size_ - 1].value;
        }
        return entries_[slot - 1].value;
    }

    float value(uint32_t column, uint32_t group) const {
        const uint32_t slot = slots_[place_of(column, group)];
        return slot ? entries_[slot - 1].value : 0;
    }

    void clear() {
        for (size_t at = 0; at < size_; ++at) slots_[places_[at]] = 0;
        size_ = 0;
    }

    size_t size() const { return size_; }
    Entry* begin() { return entries_.data(); }
    Entry* end() { return entries_.data() + size_; }

  private:
    static constexpr size_t kFirstSize = 512, kSlotsAnEntry = 8;

    size_t home(uint32_t column, uint32_t group) const { return (column + 1031 * group) & mask_; }

    size_t place_of(uint32_t column, uint32_t group) const {
        size_t at = home(column, group);
        while (slots_[at]) {
            const Entry& entry = entries_[slots_[at] - 1];
            if (entry.column == column && entry.group == group) break;
            at = (at + 1) & mask_;
        }
        return at;
    }

    void grow() {
        entries_.resize(2 * size_), places_.resize(2 * size_);
        slots_.assign(kSlotsAnEntry * entries_.size(), 0);
        mask_ = slots_.size() - 1;
        for (size_t at = 0; at < size_; ++at) {
            places_[at] = uint32_t(place_of(entries_[at].column, entries_[at].group));
            slots_[places_[at]] = uint32_t(at + 1);
        }
    }

    std::vector<Entry> entries_ = std::vector<Entry>(kFirstSize);
    std::vector<uint32_t> places_ = std::vector<uint32_t>(kFirstSize);  // each entry's slot
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(kSlotsAnEntry * kFirstSize);
    size_t mask_ = slots_.size() - 1, size_ = 0;
};

}  // namespace hashweave
