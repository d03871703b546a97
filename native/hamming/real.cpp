#include "hamming/real.h"

#include <cmath>

#include "hamming/weights.h"

namespace hashweave {
namespace {

constexpr uint32_t kDigits = 7;
constexpr size_t kGroupSize = 64;
constexpr size_t kMaxHitsInGroup = 1 << 21;

// With a power of two for a step, small whole numbers stay as they are and every score is exact.
Weights rounded(const RealKernel& kernel, const float* values, size_t count) {
    int exponent;
    const float least = Weights::least_step(kernel.sizes(values, count), count, kDigits);
    const float fraction = std::frexp(least, &exponent);
    const float step = std::ldexp(1.0f, exponent - (fraction == 0.5f));
    Weights weights(kernel, values, count, step, kDigits, Buffer<float>(count).data());
    weights.set_scale(step, 0);
    return weights;
}

Corrections uncorrected() {
    Corrections corrections{};
    std::fill_n(corrections.scales, kColumnRows, 1.0f);
    return corrections;
}

struct RealScan {
    const Store& store;
    const Kernel& kernel;
    const uint64_t* mask;
    size_t k;
    Job& job;

    std::vector<Shortlist> run(const float* queries, size_t count, size_t begin, size_t end) const {
        static const Corrections corrections = uncorrected();
        const Layout& layout = store.layout();
        std::vector<Weights> weights;
        std::vector<Shortlist> lists;
        for (size_t query = 0; query < count; ++query) {
            weights.push_back(rounded(kernel.real, queries + query * layout.n_bits, layout.n_bits));
            lists.emplace_back(Shortlist::Rule{k, k, 0});
        }
        const float base = 0;
        size_t plane_step = 0;
        Weighed weighed;
        for (size_t column = begin; column < end; ++column) {
            const size_t first = column * kColumnRows, n_left = store.n_rows() - first;
            uint64_t kept[kColumnWords], any = 0;
            for (size_t word = 0; word < kColumnWords; ++word) {
                any |= kept[word] =
                    mask ? mask[first / 64 + word] : low_bits(n_left - std::min(n_left, 64 * word));
            }
            if (column % 64 == 63) job.poll();
            if (!any) continue;
            const Span block = store.block(first / kBlockRows);
            if (block.plane_step != plane_step) {
                plane_step = block.plane_step;
                for (Weights& each : weights) {
                    each.lay_out(plane_step, layout.n_bits + layout.n_levels);
                }
            }
            const uint8_t* const planes = block.start + first % kBlockRows / 8;
            const uint32_t share = divide_up(layout.n_bits, count), step = plane_step;
            for (size_t query = 0; query < count; ++query) {
                const Upcoming upcoming{uintptr_t(planes) + block.block_step + query * share * step,
                                        step, share};
                kernel.real.weigh({planes, &corrections, upcoming}, weights[query].query(), &base,
                                  lists[query].floor(), weighed);
                lists[query].offer(weighed, kept, [&](uint32_t bit) { return first + bit; });
            }
        }
        return lists;
    }
};

}  // namespace

Ranked search_real(const Store& store, const Kernel& kernel, const float* queries, size_t n_queries,
                   size_t k, Mask& mask, Job& job) {
    Ranked found = Ranked::with_room(n_queries, k = mask.count_up_to(k));
    if (!k || !n_queries) return found;
    const size_t n_bits = store.layout().n_bits, n_columns = divide_up(store.n_rows(), kColumnRows);
    const size_t n_threads =
        job.threads_for(kernel.plane_cost * (n_bits + 50) * n_columns * n_queries);
    const size_t size = std::clamp<size_t>(kMaxHitsInGroup / k, 1, kGroupSize);
    const size_t n_groups = divide_up(n_queries, size);
    // Threads divide the groups of queries, or the rows where the groups are too few.
    const size_t n_parts = n_groups < n_threads ? n_threads : 1;
    const RealScan scan{store, kernel, mask.plane(), k, job};
    job.run(n_groups, n_threads / n_parts, [&](size_t group) {
        const size_t first = group * size, count = std::min(size, n_queries - first);
        std::vector<std::vector<Shortlist>> parts(n_parts);
        job.run(n_parts, n_parts, [&](size_t part) {
            parts[part] = scan.run(queries + first * n_bits, count, n_columns * part / n_parts,
                                   n_columns * (part + 1) / n_parts);
        });
        for (size_t query = 0; query < count; ++query) {
            Shortlist& list = parts[0][query];
            for (size_t part = 1; part < n_parts; ++part) list.merge(parts[part][query]);
            const size_t at = (first + query) * k;
            write_best(list.finish(), k, &found.rows[at], &found.scores[at]);
        }
    });
    return found;
}

}  // namespace hashweave
