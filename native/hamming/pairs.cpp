#include "hamming/pairs.h"

#include <optional>

#include "hamming/costs.h"
#include "hamming/join.h"
#include "hamming/scan.h"

namespace hashweave {
namespace {

// Each row is a query against the rows after it.
void scan_triangle(const Store& store, const uint64_t* codes, const Kernel& kernel, uint32_t radius,
                   size_t n_threads, PairList& list, Job& job) {
    constexpr size_t kGroupSize = 256;
    const size_t n_rows = store.n_rows();
    job.run(divide_up(n_rows, kGroupSize), n_threads, [&](size_t group) {
        const size_t begin = group * kGroupSize, count = std::min(kGroupSize, n_rows - begin);
        std::vector<Collector> collectors(count, {{Goal::kAll, radius}, list.allowance});
        Scan scan(store, kernel, {});
        for (size_t at = 0; at < count; ++at) {
            scan.add_query(codes + (begin + at) * store.layout().code_words, collectors[at]);
        }
        scan.run(begin + 1, n_rows, job);

        PairList::Writer writer(list);
        for (size_t row = begin; row < begin + count; ++row) {
            for (const Hit hit : collectors[row - begin].unsorted()) {
                if (row_of(hit) > row) writer.add(row, row_of(hit), distance_of(hit));
            }
        }
        writer.flush();
    });
}

// A counting sort by the first row, then a sort of each row's partners. `rows` maps the numbers
// back where a mask has left rows out.
Pairs sorted_pairs(PairList& list, size_t n_rows, const uint32_t* rows, Job& job) {
    std::vector<size_t> next(n_rows + 1);
    for (const auto& batch : list.batches) {
        for (const Pair pair : batch) ++next[pair.first + 1];
        job.poll();
    }
    for (size_t row = 0; row < n_rows; ++row) next[row + 1] += next[row];
    const size_t total = next[n_rows];

    Pairs pairs;
    pairs.second = Buffer<int64_t>(total);
    for (auto& batch : list.batches) {
        for (const Pair pair : batch) {
            pairs.second[next[pair.first]++] = int64_t{pair.second} << 16 | pair.distance;
        }
        batch = std::vector<Pair>();
        job.poll();
    }
    pairs.first = Buffer<int64_t>(total);
    pairs.distances = Buffer<int32_t>(total);
    for (size_t row = 0, at = 0; row < n_rows; ++row) {
        int64_t *const partners = pairs.second.data() + at, *const end =
                                                                pairs.second.data() + next[row];
        if (!std::is_sorted(partners, end)) std::sort(partners, end);  // a scan finds them in order
        for (; at < next[row]; ++at) {
            const int64_t second = pairs.second[at] >> 16;
            pairs.distances[at] = pairs.second[at] & 0xFFFF;
            pairs.first[at] = rows ? rows[row] : row;
            pairs.second[at] = rows ? rows[second] : second;
            if (at % 65536 == 0) job.poll();
        }
    }
    return pairs;
}

}  // namespace

Pairs find_pairs(const Store& store, const Kernel& kernel, Method method, uint32_t radius,
                 Mask& mask, Job& job) {
    const Layout& layout = store.layout();
    const size_t n_rows = mask.count();
    const Buffer<uint64_t> codes = store.read(mask.plane(), n_rows, job);
    const Join join{layout, codes.data(), n_rows, radius};
    const double scan_cost = n_rows * cost::scan(layout, kernel, n_rows / 2, 256);

    std::optional<Join::Plan> plan;
    if (method == Method::kAuto) plan = join.plan_cheaper_than(scan_cost);
    if (method == Method::kTables) plan = join.plan_cheaper_than(std::max(4 * scan_cost, 50e6));

    PairList list;
    if (plan) {
        join.run(*plan, list, job);
    } else {
        const Store kept =
            mask.flags() ? Store(layout).with_words(codes.data(), n_rows, job) : store;
        scan_triangle(kept, codes.data(), kernel, radius, job.threads_for(scan_cost), list, job);
    }
    Pairs pairs = sorted_pairs(list, n_rows, mask.flags() ? mask.rows().data() : nullptr, job);
    pairs.by_tables = plan.has_value();
    return pairs;
}

}  // namespace hashweave
