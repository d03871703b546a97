// Holds every kernel's weighted scan to the sum that defines it.

#include "checks/check.h"
#include "hamming/index.h"

namespace hashweave {
namespace {

// Whole values are not rounded while their sums fit the counter, so the scores must be exact.
void check_length(const Kernel& kernel, uint32_t n_bits, size_t n_rows, int most) {
    context = std::string(kernel.name) + ", " + std::to_string(n_bits) + " weighted bits";
    const Layout layout(n_bits);
    const size_t width = layout.code_bytes, n_queries = 4;
    std::vector<uint8_t> codes(n_rows * width), mask(n_rows);
    for (size_t row = 0; row < n_rows; ++row) {
        for (size_t at = 0; at < width; ++at)
            codes[row * width + at] = row < 2 ? -row : random_bits();
        codes[row * width + width - 1] &= 0xFF << (8 * width - n_bits);
        mask[row] = row < 2 || random_bits() % 3;
    }
    // The first two queries drive the counter to its ends.
    std::vector<float> queries(n_queries * n_bits, most);
    for (size_t at = n_bits; at < queries.size(); ++at) {
        queries[at] = at < 2 * n_bits ? -most : int(random_bits() % (2 * most + 1)) - most;
    }
    Index index(Store(layout), Method::kScan, kernel);
    Job job(3);
    index.add(codes.data(), n_rows, job);

    std::vector<std::vector<std::pair<float, int64_t>>> rankings(n_queries);
    for (size_t query = 0; query < n_queries; ++query) {
        for (size_t row = 0; row < n_rows; ++row) {
            float cost = 0;
            for (size_t bit = 0; bit < n_bits; ++bit) {
                const bool is_set = codes[row * width + bit / 8] & 0x80 >> bit % 8;
                cost += queries[query * n_bits + bit] * (is_set ? -1 : 1);
            }
            if (mask[row]) rankings[query].push_back({cost, row});
        }
        std::sort(rankings[query].begin(), rankings[query].end());
    }
    for (const size_t k : {size_t{7}, n_rows}) {
        const Ranked found =
            index.nearest_real(queries.data(), n_queries, k, {mask.data(), n_rows}, job);
        EXPECT(found.k == std::min(k, rankings[0].size()));
        for (size_t at = 0; at < n_queries * found.k; ++at) {
            const auto [cost, row] = rankings[at / found.k][at % found.k];
            EXPECT(found.rows[at] == row && found.scores[at] == -cost);
        }
    }
}

}  // namespace

void check_weighted() {
    for (const Kernel& kernel : usable_kernels()) {
        check_length(kernel, 1, 3, 1);
        check_length(kernel, 9, 513, 127);
        check_length(kernel, 32, 70'000, 3);
        check_length(kernel, 300, 1500, 1);
        check_length(kernel, 256, 1100, 127);
        check_length(kernel, 4096, 100, 6);
    }
}

}  // namespace hashweave
