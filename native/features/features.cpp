#include "features/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hashweave {
namespace {

constexpr size_t kRowsATask = 256, kTokensAtOnce = 256;
constexpr int32_t kMostQuarters = 1020;

const auto kDamped = [] {
    std::array<float, kMostQuarters + 1> damped{};
    for (size_t quarters = 0; quarters < damped.size(); ++quarters) {
        const double count = double(quarters) / kFull;
        damped[quarters] = float(count <= 1 ? count : 1 + std::log(count));
    }
    return damped;
}();

// MurmurHash3's finaliser.
uint32_t bucket_of(uint32_t hash) {
    hash = (hash ^ hash >> 16) * 0x85EBCA6B;
    return (hash ^ hash >> 13) * 0xC2B2AE35 >> (32 - kBucketBits);
}

// The hashes become their columns, whose `factors` are brought into the cache meanwhile.
[[gnu::noinline]] void tally_tokens(uint32_t* hashes, const float* weights, size_t count,
                                    Tally& counts, const uint8_t* factors) {
    for (size_t at = 0; at < count; ++at) hashes[at] = bucket_of(hashes[at]);
    for (size_t at = 0; factors && at < count; ++at) prefetch(factors + hashes[at]);
    counts.add(hashes, weights, count, 0);
}

double dot(const float* first, const float* second, size_t size) {
    double sums[8] = {};
    size_t at = 0;
    for (; at + 8 <= size; at += 8) {
        for (size_t lane = 0; lane < 8; ++lane)
            sums[lane] += double(first[at + lane]) * second[at + lane];
    }
    for (; at < size; ++at) sums[0] += double(first[at]) * second[at];
    return std::accumulate(sums, sums + 8, 0.0);
}

template <class Work>
void in_tasks(const Batch& batch, Job& job, const Work& work) {
    job.run(divide_up(batch.n_rows, kRowsATask), job.threads_for(batch.cost()), [&](size_t task) {
        work(task * kRowsATask, std::min(batch.n_rows, (task + 1) * kRowsATask));
    });
}

}  // namespace

double Batch::cost() const {
    double items = 0;
    for (const Input& input : inputs) {
        if (const auto* text = std::get_if<Text>(&input); text && n_rows) {
            items += 2.0 * double(text->rows.back().data() - text->rows.front().data());
        } else if (const auto* sparse = std::get_if<SparseRows>(&input)) {
            items += sparse->offsets[n_rows];
        } else if (const auto* dense = std::get_if<DenseRows>(&input)) {
            items += double(dense->width * n_rows);
        }
    }
    return 8 * items;
}

// Tokens are gathered, and then hashed and tallied many at a time.
[[gnu::flatten]] void count_tokens(const Text& text, size_t row, Cleaner& cleaner, Tally& counts,
                                   const uint8_t* factors) {
    uint32_t columns[kTokensAtOnce];
    float weights[kTokensAtOnce];
    size_t count = 0;
    each_token(text, row, cleaner, [&](uint32_t hash, uint32_t quarters) {
        columns[count] = hash, weights[count] = float(quarters);
        if (++count < kTokensAtOnce) return;
        tally_tokens(columns, weights, count, counts, factors);
        count = 0;
    });
    tally_tokens(columns, weights, count, counts, factors);
    float* const values = counts.values();
    for (size_t at = 0; at < counts.size(); ++at) {
        const float damped = kDamped[std::min(int32_t(values[at]), kMostQuarters)];
        values[at] = factors ? damped * float(factors[counts.columns()[at]]) : damped;
    }
}

struct Features::Scratch : RowVector {
    explicit Scratch(size_t n_views) : RowVector(n_views), scales(n_views) {}

    Cleaner cleaner;
    Tally part;
    std::vector<double> scales;  // of the dense views, where they are left as they lie
};

Features::Features(std::vector<ViewSettings> views, const uint8_t* rarity)
    : views_(std::move(views)), order_(views_.size()), rarity_(rarity, rarity + kBuckets) {
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_partition(order_.begin(), order_.end(),
                          [&](size_t at) { return !views_[at].group; });
}

void Features::featurise(const Batch& batch, size_t row, Scratch& scratch, bool with_dense) const {
    scratch.row.clear();
    size_t n_shared = 0;
    std::fill(scratch.energy.begin(), scratch.energy.end(), 0.0f);
    for (const size_t index : order_) {
        const ViewSettings& view = views_[index];
        const Input& input = batch.inputs[index];
        if (const auto* dense = std::get_if<DenseRows>(&input); dense && !with_dense) {
            const float* values = dense->values + row * dense->width;
            const double squares = dot(values, values, dense->width);
            scratch.scales[index] = squares > 0 ? std::sqrt(view.weight / squares) : 0;
            scratch.energy[view.group] = squares > 0 ? float(view.weight) : 0;
            continue;
        }
        // The first view needs no table of its own, for nothing has to be added to it yet.
        Tally& part = scratch.row.size() ? scratch.part : scratch.row;
        part.clear();
        if (const auto* text = std::get_if<Text>(&input)) {
            count_tokens(*text, row, scratch.cleaner, part,
                         view.counts_tokens ? rarity_.data() : nullptr);
        } else if (const auto* sparse = std::get_if<SparseRows>(&input)) {
            for (int32_t at = sparse->offsets[row]; at < sparse->offsets[row + 1]; ++at) {
                const uint32_t column = uint32_t(sparse->columns[at]) % kBuckets;
                part.add(&column, sparse->values + at, 1, view.group);
            }
        } else if (const auto* dense = std::get_if<DenseRows>(&input)) {
            const float* const values = dense->values + row * dense->width;
            for (uint32_t at = 0, column = view.start; at < dense->width; ++at, ++column) {
                if (values[at] != 0) part.add(&column, values + at, 1, view.group);
            }
        }
        float* const values = part.values();
        const size_t size = part.size();
        if (view.counts_tokens && !std::holds_alternative<Text>(input)) {
            for (size_t at = 0; at < size; ++at)
                values[at] *= float(rarity_[part.columns()[at] % kBuckets]);
        }
        const double squares = squared_length(values, size);
        scratch.present[index] = squares > 0;
        if (!(squares > 0)) {
            part.clear();
            continue;
        }
        const float unit = float(1 / std::sqrt(squares)), scale = float(std::sqrt(view.weight));
        for (size_t at = 0; at < size; ++at) values[at] = values[at] * unit * scale;
        if (&part != &scratch.row) scratch.row.add(part.columns(), values, size, part.groups()[0]);
        scratch.energy[view.group] = float(view.weight);
        if (!view.group) n_shared = scratch.row.size();
    }
    scratch.energy[0] = float(squared_length(scratch.row.values(), n_shared));
}

std::vector<Vector> Features::vectors(const Batch& batch, Job& job) const {
    std::vector<Vector> found(batch.n_rows);
    in_tasks(batch, job, [&](size_t first, size_t last) {
        each_vector(batch, first, last, [&](size_t row, const RowVector& one) {
            found[row] = {std::vector<Entry>(one.row.size()), one.energy, one.present};
            for (size_t at = 0; at < one.row.size(); ++at) {
                found[row].entries[at] = {one.row.columns()[at], one.row.groups()[at],
                                          one.row.values()[at]};
            }
        });
    });
    return found;
}

void Features::each_vector(const Batch& batch, size_t first, size_t last,
                           const std::function<void(size_t, const RowVector&)>& visit) const {
    Scratch scratch(n_views());
    for (size_t row = first; row < last; ++row) {
        featurise(batch, row, scratch, true);
        visit(row, scratch);
    }
}

void Features::compare(const std::vector<Vector>& queries, const Batch& records,
                       const int32_t* owners, const int32_t* places, size_t n_pairs,
                       double* products, double* lengths, Job& job) const {
    // Pairs by record, so that each is featurised once and then forgotten.
    std::vector<size_t> starts(records.n_rows + 2), pairs(n_pairs);
    for (size_t pair = 0; pair < n_pairs; ++pair) ++starts[places[pair] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (size_t pair = 0; pair < n_pairs; ++pair) pairs[starts[places[pair] + 1]++] = pair;

    std::vector<size_t> dense_view(n_views() + 1, n_views());  // by group
    for (size_t view = 0; view < n_views(); ++view) {
        const auto* dense = std::get_if<DenseRows>(&records.inputs[view]);
        if (dense && dense->width) dense_view[views_[view].group] = view;
    }
    in_tasks(records, job, [&](size_t first, size_t last) {
        Scratch scratch(n_views());
        for (size_t row = first; row < last; ++row) {
            featurise(records, row, scratch, false);
            for (size_t at = starts[row]; at < starts[row + 1]; ++at) {
                const Vector& query = queries[owners[pairs[at]]];
                double product = 0, asked = 0, held = 0;
                for (const Entry& entry : query.entries) {
                    const size_t view = dense_view[entry.group];
                    if (view == n_views()) {
                        product +=
                            double(entry.value) * scratch.row.value(entry.column, entry.group);
                        continue;
                    }
                    const DenseRows& dense = *std::get_if<DenseRows>(&records.inputs[view]);
                    const size_t column =
                        std::min<size_t>(entry.column - views_[view].start, dense.width - 1);
                    product += scratch.scales[view] * entry.value *
                               dense.values[row * dense.width + column];
                }
                for (size_t group = 0; group < query.energy.size(); ++group) {
                    asked += query.energy[group];
                    held += query.energy[group] > 0 ? scratch.energy[group] : 0;
                }
                products[pairs[at]] = product;
                lengths[pairs[at]] = std::sqrt(std::max(asked * held, 1e-30));
            }
        }
    });
}

}  // namespace hashweave
