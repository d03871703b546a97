#include "hamming/join.h"

#include <cmath>

#include "hamming/costs.h"

namespace hashweave {
namespace {

// Beyond this many differing bits in a substring, the neighboring buckets are too many to pay.
constexpr uint32_t kMaxFlips = 3;
constexpr size_t kKeysInTask = 512;
constexpr size_t kComparisonsBetweenPolls = 1 << 20;

// `share` is the expected number of times that the tables bring a random pair together.
double join_cost(const Join& join, const Substrings& substrings, double share) {
    const double n_rows = join.n_rows, n_words = join.layout.code_words;
    const double n_keys = substrings[0].n_keys();
    const double filled = 1 - std::exp(-n_rows / n_keys);
    const double sorting = substrings.size() * (n_rows * (8 + 2 * n_words) + 2 * n_keys + 2e3);
    const double bucket_pairs = substrings.extent(join.radius).n_buckets * n_keys * filled / 2;
    const double visiting = bucket_pairs * (3 + filled * (10 + 4 * n_rows / n_keys / filled));
    return sorting + visiting + share * n_rows * n_rows / 2 * (0.3 + 0.28 * n_words);
}

// Real codes crowd into few buckets, and may have many near pairs. Those cost more here than in a
// scan, for several tables find each, and they come in no order.
double sampled_cost(const Join& join, const Substrings& substrings, double uniform_share,
                    size_t n_samples) {
    constexpr double kFinding = 25, kSorting = 40;
    const size_t n_words = join.layout.code_words;
    Sampler sampler;
    double n_found = 0, near_cost = 0;
    for (size_t sample = 0; sample < n_samples; ++sample) {
        const size_t first = sampler.below(join.n_rows);
        const size_t second = (first + 1 + sampler.below(join.n_rows - 1)) % join.n_rows;
        const uint64_t *a = join.codes + first * n_words, *b = join.codes + second * n_words;
        const uint32_t times = substrings.times_found(join.radius, a, b);
        n_found += times;
        if (times && distance_between(a, b, n_words) <= join.radius)
            near_cost += kSorting + kFinding * (times - 1);
    }
    const double n_pairs = 0.5 * join.n_rows * join.n_rows;
    return join_cost(join, substrings, std::max(uniform_share, n_found / n_samples)) +
           near_cost / n_samples * n_pairs;
}

// One table's pairs for a range of keys.
template <size_t kWords>
class BucketJoin {
  public:
    BucketJoin(const Join& join, const Substrings& substrings, uint32_t table,
               const Buckets& buckets, PairList& list, Job& job)
        : join_(join),
          substrings_(substrings),
          table_(table),
          buckets_(buckets),
          writer_(list),
          job_(job) {}

    // Flipping the same bits in neighboring keys gives neighboring keys, so with the flips in the
    // outer loop both sides stay in cache.
    void run(size_t first_key, size_t end_key) {
        const uint32_t* starts = buckets_.starts.data();
        uint32_t filled[kKeysInTask];
        size_t n_filled = 0;
        for (size_t key = first_key; key < end_key; ++key) {
            filled[n_filled] = key;
            n_filled += starts[key] != starts[key + 1];
        }
        const uint32_t width = substrings_[table_].width;
        for (uint32_t n_flips = 0, step = table_; step <= join_.radius && n_flips <= width;
             ++n_flips, step += substrings_.size()) {
            for_each_flip(width, n_flips, [&](uint32_t flip) {
                // Each pair of buckets is taken from its lower key.
                const uint32_t highest = flip ? 1u << (bit_width(flip) - 1) : 0;
                if (highest >= kKeysInTask && (first_key & highest)) return true;
                uint32_t matched[kKeysInTask];
                size_t n_matched = 0;
                for (size_t at = 0; at < n_filled; ++at) {
                    const uint32_t key = filled[at], other = key ^ flip;
                    matched[n_matched] = key;
                    n_matched += !(key & highest) & (starts[other] != starts[other + 1]);
                }
                for (size_t at = 0; at < n_matched; ++at) {
                    compare_buckets(matched[at], matched[at] ^ flip, step);
                }
                return true;
            });
        }
        writer_.flush();
    }

  private:
    static constexpr size_t kRoom = kWords ? kWords : kMaxBits / 64;

    void compare_buckets(uint32_t key, uint32_t other, uint32_t step) {
        const size_t n_words = kWords ? kWords : join_.layout.code_words, stride = 2 * n_words + 1;
        const uint32_t radius = join_.radius;
        const auto entry = [&](uint32_t at) {
            return &buckets_.entries[buckets_.starts[at] * stride];
        };
        const uint32_t *const end = entry(key + 1), *const others = entry(other),
                              *const others_end = entry(other + 1);
        for (const uint32_t* a = entry(key); a != end; a += stride) {
            uint64_t code[kRoom];
            std::memcpy(code, a + 1, 8 * n_words);
            for (const uint32_t* b = key == other ? a + stride : others; b != others_end;
                 b += stride) {
                const auto* bytes = reinterpret_cast<const uint8_t*>(b + 1);
                uint32_t distance = 0;
                for (size_t word = 0; word < n_words; ++word) {
                    distance += popcount(code[word] ^ load_word(bytes + 8 * word));
                }
                if (HASHWEAVE_UNLIKELY(distance <= radius)) accept(a, b, distance, step);
            }
            if ((work_ += others_end - others) >= kComparisonsBetweenPolls * stride)
                job_.poll(), work_ = 0;
        }
    }

    __attribute__((noinline)) void accept(const uint32_t* a, const uint32_t* b, uint32_t distance,
                                          uint32_t step) {
        const size_t n_words = kWords ? kWords : join_.layout.code_words;
        uint64_t codes[2][kRoom + 1];
        std::memcpy(codes[0], a + 1, 8 * n_words);
        std::memcpy(codes[1], b + 1, 8 * n_words);
        if (substrings_.is_first_to_find(step, codes[0], codes[1])) writer_.add(*a, *b, distance);
    }

    const Join& join_;
    const Substrings& substrings_;
    uint32_t table_;
    const Buckets& buckets_;
    PairList::Writer writer_;
    Job& job_;
    size_t work_ = 0;
};

template <size_t kWords>
void join_tables(const Join& join, const Join::Plan& plan, PairList& list, Job& job) {
    const size_t n_words = join.layout.code_words;
    const size_t n_threads = job.threads_for(plan.cost / plan.substrings.size());
    for (uint32_t table = 0; table < plan.substrings.size(); ++table) {
        const Substring substring = plan.substrings[table];
        const Buckets buckets(substring, join.codes, n_words, join.n_rows, 2 * n_words, job);
        // Tasks are aligned powers of two, small enough that there are some for every thread.
        const size_t n_keys = std::clamp<size_t>(substring.n_keys() / 64, 1, kKeysInTask);
        job.run(substring.n_keys() / n_keys, n_threads, [&](size_t task) {
            BucketJoin<kWords>(join, plan.substrings, table, buckets, list, job)
                .run(task * n_keys, (task + 1) * n_keys);
        });
    }
}

}  // namespace

void PairList::Writer::flush() {
    if (batch_.empty()) return;
    list_.allowance.take(batch_.size());
    const std::lock_guard lock(list_.mutex);
    list_.batches.emplace_back().swap(batch_);
}

std::optional<Join::Plan> Join::plan_cheaper_than(double limit) const {
    std::optional<Plan> best;
    if (n_rows < 2) return best;
    for (uint32_t n_flips = 0; n_flips <= kMaxFlips; ++n_flips) {
        const uint32_t count = divide_up(radius + 1, n_flips + 1);
        if (count > layout.n_bits) continue;
        const uint32_t widest =
            std::min<uint32_t>(divide_up(layout.n_bits, count), bit_width(n_rows) + 1);
        for (uint32_t narrower = 0; narrower <= 4 && narrower < widest; narrower += 2) {
            const Substrings substrings(layout.n_bits, count, widest - narrower);
            const double uniform = substrings.extent(radius).share_of_rows;
            if (join_cost(*this, substrings, uniform) >= limit) continue;
            // The sample takes about 1% of the time at stake.
            const size_t n_samples =
                size_t(std::clamp(limit / 100 / (20 + 3 * count), 64.0, 16384.0));
            const double cost = sampled_cost(*this, substrings, uniform, n_samples);
            if (cost >= limit) continue;
            limit = cost;
            best = Plan{substrings, cost};
        }
    }
    return best;
}

void Join::run(const Plan& plan, PairList& list, Job& job) const {
    switch (layout.code_words) {
        case 1: return join_tables<1>(*this, plan, list, job);
        case 2: return join_tables<2>(*this, plan, list, job);
        case 4: return join_tables<4>(*this, plan, list, job);
        default: return join_tables<0>(*this, plan, list, job);
    }
}

}  // namespace hashweave
