#include "hamming/scan.h"

namespace hashweave {
namespace {

// With the queries' own data, a tile should fit a first-level cache of 32 KB.
constexpr size_t kTileBytes = 20 << 10;
// Fewer queries than this wait on memory, and each streams its own planes.
constexpr size_t kLeastQueriesToCache = 8;
constexpr size_t kBytesBetweenPolls = 32 << 20;

// Of the rows that passed, keep the `k` nearest and their ties, by a radix selection that works on
// all of them at once. This is what makes a query's first rows cheap, when every one passes.
void keep_nearest(const Passed& passed, uint32_t n_levels, bool high_is_near, size_t k) {
    const size_t n_words = passed.n_words;
    const uint64_t flip = high_is_near ? 0 : ~0ULL;
    uint64_t undecided[kPlaneWords];
    std::copy_n(passed.rows, n_words, undecided);
    for (uint32_t level = n_levels; level-- > 0;) {
        const uint64_t* bits = passed.counter + level * n_words;
        size_t n_nearer = 0;
        for (size_t word = 0; word < n_words; ++word) {
            n_nearer += popcount(undecided[word] & (bits[word] ^ flip));
        }
        const bool enough = n_nearer >= k;
        if (!enough) k -= n_nearer;
        for (size_t word = 0; word < n_words; ++word) {
            const uint64_t farther = undecided[word] & ~(bits[word] ^ flip);
            passed.rows[word] ^= enough ? farther : 0;
            undecided[word] = enough ? undecided[word] ^ farther : farther;
        }
    }
}

}  // namespace

void Scan::add_query(const uint64_t* code, Collector& collector) {
    const Layout& layout = store_.layout();
    uint32_t n_ones = 0;
    for (size_t word = 0; word < layout.code_words; ++word) n_ones += popcount(code[word]);
    const bool lists_ones = 2 * n_ones <= layout.n_bits;
    const uint32_t n_listed = lists_ones ? n_ones : layout.n_bits - n_ones;
    const uint32_t n_planes = divide_up(n_listed, kPlanesAtOnce) * kPlanesAtOnce;

    for (size_t word = 0; word < layout.code_words; ++word) {
        listed_.push_back(lists_ones ? code[word]
                                     : ~code[word] & low_bits(layout.n_bits - 64 * word));
    }
    n_offsets_ += layout.n_levels + n_planes;
    targets_.push_back({&collector, lists_ones, n_listed});
    queries_.push_back({nullptr, n_planes, 0, {}, {}});
}

void Scan::set_bound(size_t query) {
    const Layout& layout = store_.layout();
    const Target& target = targets_[query];
    const uint32_t limit = target.collector->limit(), n_levels = layout.n_levels;
    const uint32_t bound =
        target.lists_ones ? layout.n_bits + target.n_listed + 1 - limit : target.n_listed + limit;
    const uint32_t addend = (~bound & low_bits(n_levels)) | uint32_t{!target.lists_ones}
                                                                << n_levels;
    const uint32_t change = addend ^ addend >> 1;
    SlicedQuery& sliced = queries_[query];
    for (uint32_t level = 0; level < n_levels; ++level) {
        sliced.addend[level] = -(addend >> level & 1);
        sliced.change[level] = -(change >> level & 1);
    }
    sliced.addend[n_levels] = -(addend >> n_levels);
}

// Returns a bit for each word that still has rows.
size_t Scan::drop_ineligible(const Passed& passed) const {
    const size_t first = passed.first_row;
    if (filter_.flags || first < begin_ || first + 64 * passed.n_words > end_) {
        for (size_t word = 0, row = first; word < passed.n_words; ++word, row += 64) {
            uint64_t& rows = passed.rows[word];
            if (!rows) continue;
            rows &=
                low_bits(end_ - std::min(end_, row)) & ~low_bits(begin_ - std::min(begin_, row));
            if (rows && filter_.flags) rows &= pack_flags(filter_.flags + row, end_ - row);
        }
    }
    size_t words = 0;
    for (size_t word = 0; word < passed.n_words; ++word) {
        words |= size_t{passed.rows[word] != 0} << word;
    }
    return words;
}

void report(Scan& scan, size_t query, const Passed& passed) {
    const Layout& layout = scan.store_.layout();
    const Scan::Target& target = scan.targets_[query];
    Collector& collector = *target.collector;
    const uint32_t limit = collector.limit(), n_levels = layout.n_levels;
    const size_t n_words = passed.n_words, k = collector.goal().k;

    size_t words = scan.drop_ineligible(passed);
    if (!collector.is_full()) {
        size_t n_passed = 0;
        for (size_t word = 0; word < n_words; ++word) n_passed += popcount(passed.rows[word]);
        if (n_passed / 2 > k) keep_nearest(passed, n_levels, target.lists_ones, k);
    }
    for (; words; words &= words - 1) {
        const size_t word = lowest_bit(words);
        for (uint64_t rows = passed.rows[word]; rows; rows &= rows - 1) {
            const uint32_t bit = lowest_bit(rows);
            uint32_t value = 0;
            for (uint32_t level = n_levels; level-- > 0;) {
                value = 2 * value + (passed.counter[level * n_words + word] >> bit & 1);
            }
            collector.offer(target.lists_ones ? layout.n_bits + target.n_listed - value
                                              : value - target.n_listed,
                            passed.first_row + 64 * word + bit);
        }
    }
    if (collector.limit() != limit) scan.set_bound(query);
}

// Follow every other query by the one of the next `reach` that shares the most planes with it.
void Scan::pair_up(size_t reach) {
    const size_t n_words = store_.layout().code_words, count = queries_.size();
    for (size_t second = 1; second + 1 < count; second += 2) {
        uint64_t* const place = &listed_[second * n_words];
        uint64_t best = 0;
        for (size_t at = 0; at < std::min(reach, count - second); ++at) {
            uint64_t n_shared = 0;
            for (size_t word = 0; word < n_words; ++word) {
                n_shared += popcount((place - n_words)[word] & place[at * n_words + word]);
            }
            best = std::max(best, n_shared << 32 | at);
        }
        const size_t at = uint32_t(best);
        if (!at) continue;
        std::swap_ranges(place, place + n_words, place + at * n_words);
        std::swap(targets_[second], targets_[second + at]);
        std::swap(queries_[second], queries_[second + at]);
    }
}

void Scan::set_plane_step(size_t step) {
    const Layout& layout = store_.layout();
    const size_t n_words = layout.code_words;
    plane_step_ = step;
    offsets_.resize(n_offsets_ + kCacheLine / 4);
    uint32_t* next = offsets_.data();
    for (size_t number = 0; number < queries_.size(); ++number) {
        SlicedQuery& query = queries_[number];
        query.planes = next;
        for (uint32_t level = 0; level < layout.n_levels; ++level) {
            *next++ = (layout.n_bits + level) * step;
        }
        const uint64_t* const own = &listed_[number * n_words];
        const uint64_t* const other = &listed_[std::min(number ^ 1, queries_.size() - 1) * n_words];
        const auto list = [&](uint64_t flip, uint32_t* to) {
            uint64_t words[kMaxBits / 64];
            for (size_t at = 0; at < n_words; ++at) words[at] = own[at] & (other[at] ^ flip);
            return kernel_.real.list(words, n_words, step, to);
        };
        uint32_t* const rest = list(0, next);
        query.n_shared = (rest - next) / kPlanesAtOnce * kPlanesAtOnce;
        next += query.n_planes;
        std::fill(list(~0ULL, rest), next, (layout.n_bits + layout.n_levels) * step);
    }
}

// While a slab is scanned the next is prefetched, in the order that it lies in memory.
void Scan::aim_prefetch(size_t block, Tile& tile) const {
    const Layout& layout = store_.layout();
    const size_t width = layout.slab_blocks, next_slab = block - block % width + width;
    if ((next_slab + width) * kBlockRows > store_.n_rows() || next_slab * kBlockRows >= end_)
        return;
    tile.upcoming = store_.unchecked_piece(next_slab) + block % width * layout.block_bytes;
    tile.n_upcoming = tile.span.n_blocks * layout.block_bytes;
}

// In a slab each plane has a page of its own. Where that is more pages than the first-level TLB
// holds, many queries do better on a copy of the tile with its blocks loose.
Span Scan::loosened(const Span& span) {
    const size_t size = store_.layout().block_bytes;
    if (copy_.size() < span.n_blocks * size) copy_ = Buffer<uint8_t>(span.n_blocks * size);
    uint8_t* const copy = copy_.data();
    for (size_t block = 0; block < span.n_blocks; ++block) {
        const uint8_t* from = span.start + block * span.block_step;
        for (size_t at = block * size; at < (block + 1) * size;
             at += kPlaneBytes, from += span.plane_step) {
            std::memcpy(copy + at, from, kPlaneBytes);
        }
    }
    return {copy, span.n_blocks, kPlaneBytes, size};
}

void Scan::run(size_t begin, size_t end, Job& job, size_t stride) {
    if (queries_.empty() || begin >= end) return;
    begin_ = begin;
    end_ = end;
    // To look at a query takes a small part of what the right partner saves on one block.
    if (!plane_step_) pair_up((end - begin) / stride / kBlockRows);
    for (size_t query = 0; query < queries_.size(); ++query) set_bound(query);

    const Layout& layout = store_.layout();
    const bool is_streamed = queries_.size() < kLeastQueriesToCache;
    const size_t tile_blocks = stride > 1    ? 1
                               : is_streamed ? layout.slab_blocks
                                             : std::max<size_t>(1, kTileBytes / layout.block_bytes);
    const size_t end_block = divide_up(end, kBlockRows);
    const auto* mask = reinterpret_cast<const uint8_t*>(filter_.plane);
    size_t work = 0;
    for (size_t block = begin / kBlockRows; block < end_block;) {
        Span span = store_.span(block, std::min(tile_blocks, end_block - block));
        if (!is_streamed && layout.n_bits > 64 && span.plane_step != kPlaneBytes)
            span = loosened(span);
        if (span.plane_step != plane_step_) set_plane_step(span.plane_step);
        Tile tile{span,
                  block * kBlockRows,
                  mask ? mask + block * kPlaneBytes : nullptr,
                  is_streamed,
                  nullptr,
                  0};
        if (!is_streamed && stride == 1) aim_prefetch(block, tile);
        kernel_.scan_tile(layout, tile, queries_.data(), queries_.size(), *this);
        block += span.n_blocks * stride;
        work += span.n_blocks * layout.block_bytes * queries_.size();
        if (work >= kBytesBetweenPolls) {
            job.poll();
            work = 0;
        }
    }
}

}  // namespace hashweave
