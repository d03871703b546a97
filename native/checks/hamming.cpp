// Holds every kernel and method to search by the definition.

#include "checks/check.h"
#include "hamming/blocks.h"
#include "hamming/index.h"

namespace hashweave {
namespace {

// Noisy copies of a few centres, among them all zeros and all ones. The first rows serve as
// queries.
struct Codes {
    Layout layout;
    size_t n_rows;
    std::vector<uint8_t> bytes;

    Codes(uint32_t n_bits, size_t count)
        : layout(n_bits), n_rows(count), bytes(count * layout.code_bytes) {
        const size_t width = layout.code_bytes, n_centres = 3 + count / 40;
        for (size_t row = 0; row < count; ++row) {
            uint8_t* code = &bytes[row * width];
            if (row < n_centres) {
                for (size_t at = 0; at < width; ++at) code[at] = row < 2 ? -row : random_bits();
            } else {
                std::memcpy(code, (*this)[random_bits() % n_centres], width);
                for (size_t flips = random_bits() % (2 + n_bits / 16); flips > 0; --flips) {
                    code[random_bits() % width] ^= 1 << random_bits() % 8;
                }
            }
            code[width - 1] &= 0xFF << (8 * width - n_bits);
        }
    }

    const uint8_t* operator[](size_t row) const { return bytes.data() + row * layout.code_bytes; }

    __attribute__((no_sanitize("address", "undefined", "thread"))) uint32_t
    distance(size_t a, size_t b) const {
        const uint8_t *first = (*this)[a], *second = (*this)[b];
        uint32_t total = 0;
        for (size_t at = 0; at < layout.code_bytes; ++at)
            total += __builtin_popcount(first[at] ^ second[at]);
        return total;
    }
};

struct Case {
    const Codes& codes;
    std::vector<uint8_t> mask;  // empty for none
    std::vector<std::vector<Hit>> rankings;

    Case(const Codes& all, size_t n_queries, size_t keep_one_in)
        : codes(all), rankings(std::min(n_queries, all.n_rows)) {
        for (size_t row = 0; keep_one_in > 1 && row < codes.n_rows; ++row)
            mask.push_back(random_bits() % keep_one_in == 0);
        for (size_t query = 0; query < rankings.size(); ++query) {
            std::vector<std::vector<Hit>> by_distance(codes.layout.n_bits + 1);
            for (size_t row = 0; row < codes.n_rows; ++row) {
                const uint32_t distance = codes.distance(query, row);
                if (keeps(row)) by_distance[distance].push_back(make_hit(distance, row));
            }
            for (const auto& hits : by_distance)
                rankings[query].insert(rankings[query].end(), hits.begin(), hits.end());
        }
    }

    bool keeps(size_t row) const { return mask.empty() || mask[row]; }
    Flags flags() const { return {mask.empty() ? nullptr : mask.data(), mask.size()}; }

    void check_nearest(Index& index, size_t n_queries, size_t k, Job& job) const {
        const Nearest found = index.nearest({codes[0], n_queries}, k, flags(), job);
        for (size_t query = 0, at = 0; query < n_queries; ++query) {
            EXPECT(found.k == std::min(k, rankings[query].size()));
            for (size_t rank = 0; rank < found.k; ++rank, ++at) {
                EXPECT(make_hit(found.distances[at], found.rows[at]) == rankings[query][rank]);
            }
        }
    }

    void check_within(Index& index, size_t n_queries, uint32_t radius, Job& job) const {
        const Within found = index.within({codes[0], n_queries}, radius, flags(), job);
        int64_t at = 0;
        for (size_t query = 0; query < n_queries; ++query) {
            for (const Hit hit : rankings[query]) {
                if (distance_of(hit) > radius) break;
                EXPECT(at < found.offsets[query + 1]);
                EXPECT(make_hit(found.distances[at], found.rows[at]) == hit);
                ++at;
            }
            EXPECT(at == found.offsets[query + 1]);
        }
    }

    void check_searches(Index& index, size_t n_threads) const {
        Job job(n_threads);
        for (const size_t n_queries : {std::min<size_t>(3, rankings.size()), rankings.size()}) {
            for (const size_t k : {1, 10, 100}) check_nearest(index, n_queries, k, job);
            check_within(index, n_queries, codes.layout.n_bits / 16, job);
            if (codes.n_rows < 2000) check_within(index, n_queries, codes.layout.n_bits, job);
        }
    }

    void check_pairs(Index& index, uint32_t radius) const {
        Job job(3);
        const Pairs found = index.pairs(radius, flags(), job);
        size_t at = 0;
        for (size_t a = 0; a < codes.n_rows; ++a) {
            for (size_t b = a + 1; b < codes.n_rows && keeps(a); ++b) {
                if (!keeps(b) || codes.distance(a, b) > radius) continue;
                EXPECT(at < found.first.size());
                EXPECT(size_t(found.first[at]) == a && size_t(found.second[at]) == b);
                EXPECT(uint32_t(found.distances[at++]) == codes.distance(a, b));
            }
        }
        EXPECT(at == found.first.size());
    }
};

// Rows go in by uneven steps, with a search after each, so that tables lag behind the rows.
std::unique_ptr<Index> build(const Codes& codes, Method method, const Kernel& kernel) {
    context = std::string(kernel.name) + ", method " + std::to_string(int(method)) + ", " +
              std::to_string(codes.n_rows) + " rows of " + std::to_string(codes.layout.n_bits) +
              " bits";
    auto index = std::make_unique<Index>(Store(codes.layout), method, kernel);
    Job job(2);
    for (size_t done = 0; done < codes.n_rows;) {
        const size_t step =
            std::min(codes.n_rows - done, 1 + random_bits() % (done ? codes.n_rows : 9));
        index->add(codes[done], step, job);
        index->nearest({codes[0], 1}, 1, {}, job);
        done += step;
    }
    return index;
}

void check_lengths(const std::vector<Kernel>& kernels) {
    // The counter grows by a level after 9, 20, 41 and so on. The larger sizes fill slabs.
    const std::pair<uint32_t, size_t> sizes[] = {
        {1, 70},     {8, 0},     {9, 1},     {10, 1024},  {20, 1025},    {32, 70'000},
        {41, 300},   {64, 1500}, {65, 1100}, {84, 600},   {128, 35'000}, {169, 300},
        {256, 1500}, {340, 200}, {681, 200}, {1364, 100}, {2729, 100},   {4096, 3200}};
    size_t n_by_tables = 0;
    for (const auto& [n_bits, n_rows] : sizes) {
        const Codes codes(n_bits, n_rows);
        const Case cases[] = {{codes, 9, 1}, {codes, 9, 2}, {codes, 9, 300}};
        for (const Kernel& kernel : kernels) {
            const auto index = build(codes, Method::kScan, kernel);
            for (const Case& each : cases) each.check_searches(*index, 1);
            if (n_rows < 1200) cases[1].check_pairs(*index, n_bits / 8);
        }

        const auto index = build(codes, Method::kTables, kernels.back());
        for (const Case& each : cases) {
            each.check_searches(*index, 1);
            if (n_rows < 2000) each.check_pairs(*index, n_bits / 6);
        }
        n_by_tables += index->n_by_tables();
    }
    EXPECT(n_by_tables > 1000);
}

void check_threads(const Kernel& kernel) {
    const Codes codes(64, 400'000);
    const Case cases[] = {{codes, 15, 2}, {codes, 64, 1}};
    for (const Method method : {Method::kScan, Method::kTables, Method::kAuto}) {
        const auto index = build(codes, method, kernel);
        Job job(3);
        if (method == Method::kAuto) index->within({codes[0], 5000}, 1, {}, job);
        EXPECT((index->n_by_tables() > 0) == (method != Method::kScan));
        std::thread other([&] { cases[0].check_searches(*index, 3); });
        cases[1].check_searches(*index, 3);
        other.join();
    }
}

// Each row finds itself, or a copy before it, while other rows arrive.
void check_adds_during_searches(const Kernel& kernel) {
    context = "adds during searches";
    const Codes codes(48, 80'000);
    Index index(Store(codes.layout), Method::kTables, kernel);
    std::thread adder([&] {
        Job job(1);
        for (size_t row = 0; row < codes.n_rows; row += 100) index.add(codes[row], 100, job);
    });
    Job job(2);
    for (size_t n_rows = 0; n_rows < codes.n_rows;) {
        if (!(n_rows = index.store()->n_rows())) continue;
        const Nearest found = index.nearest({codes[n_rows - 1], 1}, 1, {}, job);
        EXPECT(found.distances[0] == 0 && size_t(found.rows[0]) < n_rows);
    }
    adder.join();
}

void check_files(const Kernel& kernel) {
    const Codes codes(24, 70'000);
    const Layout& layout = codes.layout;
    const size_t n_saved = 36'000, n_blocks = divide_up(n_saved, kBlockRows);
    Job job(2);
    const Store store = Store(layout).with_codes(codes[0], n_saved, job);
    std::vector<uint8_t> blocks;
    std::vector<uint64_t> checksums;
    for (size_t number = 0; number < n_blocks; ++number) {
        blocks.insert(blocks.end(), store.piece(number), store.piece(number) + layout.block_bytes);
        checksums.push_back(checksum(layout, store.piece(number), number));
    }
    const auto open = [&](Method method) {
        return Index({layout, n_saved, blocks.data(), reinterpret_cast<uint8_t*>(checksums.data())},
                     method, kernel);
    };

    context = "an opened index";
    Index index = open(Method::kScan);
    index.add(codes[n_saved], codes.n_rows - n_saved, job);
    Case(codes, 9, 1).check_searches(index, 2);

    context = "a damaged file";
    blocks[5000] ^= 1;
    EXPECT(throws<DamagedBlock>([&] { open(Method::kScan).nearest({codes[0], 500}, 1, {}, job); }));

    context = "nonsense with good checksums, which must at least stay within its memory";
    for (uint8_t& byte : blocks) byte = random_bits();
    for (size_t number = 0; number < n_blocks; ++number) {
        checksums[number] = checksum(layout, &blocks[number * layout.block_bytes], number);
    }
    for (const Method method : {Method::kScan, Method::kTables}) {
        Job fresh(1);
        throws<Refused>([&] { open(method).nearest({codes[0], 9}, 50, {}, fresh); });
        open(method).within({codes[0], 9}, 24, {}, fresh);
    }
}

void check_limits(const Kernel& kernel) {
    const Codes codes(64, 300'000);
    const auto index = build(codes, Method::kScan, kernel);
    Job stopping(3, [] { return true; });
    EXPECT(throws<Interrupted>([&] { index->pairs(1, {}, stopping); }));
    HitAllowance allowance;
    allowance.take(2'000'000);
    EXPECT(throws<std::bad_alloc>([&] { allowance.take(available_memory() / 8); }));
}

}  // namespace

void check_hamming() {
    const std::vector<Kernel>& kernels = usable_kernels();
    EXPECT(!kernels.empty());
    check_lengths(kernels);
    // The rest does not depend on the kernel, and the first may be a slow emulation.
    const Kernel& kernel = kernels[kernels.size() > 2];
    check_threads(kernel);
    check_adds_during_searches(kernel);
    check_files(kernel);
    check_limits(kernel);
    for (const Kernel& each : kernels) std::printf("%s: ok\n", each.name);
}

}  // namespace hashweave
