#include "hamming/collector.h"

#include <algorithm>
#include <utility>

namespace hashweave {

void Collector::make_room() {
    // Fewer than 2 k hits lie at the limit or below it, so dropping the rest bounds the list.
    if (is_full()) {
        const auto beaten = [&](Hit hit) { return distance_of(hit) > limit_; };
        hits_.erase(std::remove_if(hits_.begin(), hits_.end(), beaten), hits_.end());
        if (hits_.size() <= hits_.capacity() / 2) return;
    }
    const bool unbounded = k_ == Goal::kAll;
    const size_t more = std::max<size_t>(hits_.capacity(), unbounded ? 4 : 64);
    if (unbounded) allowance_->take(hits_.size() - hits_.size() / 2);
    hits_.reserve(hits_.capacity() + more);
}

void Collector::finish(std::vector<Hit>& sorted) {
    const size_t n_distances = limit_ + is_full();
    size_t total = 0;
    for (size_t distance = 0; distance < n_distances; ++distance) {
        total += std::exchange(counts_[distance], uint32_t(total));
    }
    sorted.resize(total);
    for (const Hit hit : hits_) {
        if (distance_of(hit) < n_distances) sorted[counts_[distance_of(hit)]++] = hit;
    }
    sorted.resize(std::min(total, k_));
    hits_ = std::vector<Hit>();
}

}  // namespace hashweave
