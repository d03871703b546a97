#include "hamming/mask.h"

namespace hashweave {

double Mask::density() const {
    if (!flags_ || !n_rows_) return 1;
    constexpr size_t kSamples = 32;
    const size_t length = std::min<size_t>(64, n_rows_);
    size_t kept = 0;
    for (size_t sample = 0; sample < kSamples; ++sample) {
        const size_t first = (n_rows_ - length) * sample / (kSamples - 1);
        kept += popcount(pack_flags(flags_ + first, length));
    }
    return double(kept) / (kSamples * length);
}

size_t Mask::count_up_to(size_t limit) const {
    size_t kept = flags_ ? 0 : n_rows_;
    for (size_t row = 0; flags_ && row < n_rows_ && kept < limit; row += 64) {
        kept += popcount(pack_flags(flags_ + row, n_rows_ - row));
    }
    return std::min(kept, limit);
}

const uint64_t* Mask::plane() {
    if (!flags_) return nullptr;
    const std::lock_guard lock(packing_);
    if (!plane_.data()) {
        plane_ = Buffer<uint64_t>(divide_up(n_rows_, kBlockRows) * kPlaneWords);
        const uint8_t* const flags = flags_;
        const size_t n_rows = n_rows_;
        uint64_t* word = plane_.data();
        size_t kept = 0;
        for (size_t row = 0; row < n_rows; row += 64, ++word) {
            *word = pack_flags(flags + row, n_rows - row);
            kept += popcount(*word);
        }
        std::fill(word, plane_.data() + plane_.size(), 0);
        count_ = kept;
    }
    return plane_.data();
}

size_t Mask::count() { return plane() ? count_ : n_rows_; }

Buffer<uint32_t> Mask::rows() {
    Buffer<uint32_t> rows(count());
    uint32_t* next = rows.data();
    for (size_t word = 0; word < plane_.size(); ++word) {
        for (uint64_t bits = plane_[word]; bits; bits &= bits - 1) {
            *next++ = 64 * word + lowest_bit(bits);
        }
    }
    return rows;
}

}  // namespace hashweave
