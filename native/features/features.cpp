#include "features/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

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

// The greatest product of a vector with one of a row's passages at unit length.
double best_of(const Passages& passages, size_t row, const float* vector, size_t width) {
    double best = -INFINITY;
    const auto [first, last] =
        std::equal_range(passages.rows, passages.rows + passages.count, int32_t(row));
    for (auto one = first; one != last; ++one) {
        const float* const values = passages.values + (one - passages.rows) * width;
        const double squares = dot(values, values, width);
        if (squares > 0) best = std::max(best, dot(vector, values, width) / std::sqrt(squares));
    }
    return best;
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
                       const Pairings& asked, double* products, double* lengths, Job& job) const {
    // Pairs by record, so that each is featurised once and then forgotten.
    const size_t n_pairs = asked.n_pairs, n_groups = n_views() + 1;
    const size_t n_parts = 1 + *std::max_element(asked.parts, asked.parts + n_groups);
    std::vector<size_t> starts(records.n_rows + 2), pairs(n_pairs);
    for (size_t pair = 0; pair < n_pairs; ++pair) ++starts[asked.places[pair] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (size_t pair = 0; pair < n_pairs; ++pair) pairs[starts[asked.places[pair] + 1]++] = pair;

    // The queries' dense views are laid out as the records' are, and their other entries set apart.
    std::vector<size_t> dense_views, firsts(n_groups), widths(n_groups);
    size_t line = 0;
    for (size_t view = 0; view < n_views(); ++view) {
        const auto* dense = std::get_if<DenseRows>(&records.inputs[view]);
        if (!dense || !dense->width) continue;
        dense_views.push_back(view), firsts[views_[view].group] = line - views_[view].start;
        line += widths[views_[view].group] = dense->width;
    }
    std::vector<float> lines(queries.size() * line);
    std::vector<std::vector<Entry>> hashed(queries.size());
    for (size_t query = 0; query < queries.size(); ++query) {
        for (const Entry& entry : queries[query].entries) {
            if (!widths[entry.group])
                hashed[query].push_back(entry);
            else
                lines.at(query * line + firsts[entry.group] + entry.column) = entry.value;
        }
    }

    in_tasks(records, job, [&](size_t first, size_t last) {
        Scratch scratch(n_views());
        std::vector<double> by_group(n_groups), sums(3 * n_parts);
        for (size_t row = first; row < last; ++row) {
            featurise(records, row, scratch, false);
            for (size_t at = starts[row]; at < starts[row + 1]; ++at) {
                const size_t pair = pairs[at], owner = asked.owners[pair];
                const std::vector<float>& energy = queries[owner].energy;
                double shared = 0;
                for (const Entry& entry : hashed[owner]) {
                    const double term =
                        double(entry.value) * scratch.row.value(entry.column, entry.group);
                    if (entry.group)
                        by_group[entry.group] += term;
                    else
                        shared += term;
                }
                by_group[0] = shared;
                for (const size_t view : dense_views) {
                    const auto [group, start, weight, counts_tokens] = views_[view];
                    if (!(energy[group] > 0)) continue;
                    const auto [values, width] = std::get<DenseRows>(records.inputs[view]);
                    const float* const own = &lines[owner * line + firsts[group] + start];
                    const double whole =
                        scratch.scales[view] * dot(own, values + row * width, width);
                    by_group[group] = std::max(
                        whole, std::sqrt(weight) * best_of(asked.passages[view], row, own, width));
                }
                for (size_t group = 0; group < n_groups; ++group) {
                    double* const own = &sums[3 * asked.parts[group]];
                    own[0] += std::exchange(by_group[group], 0), own[1] += energy[group];
                    own[2] += energy[group] > 0 ? scratch.energy[group] : 0;
                }
                for (size_t part = 0; part < n_parts; ++part) {
                    double* const own = &sums[3 * part];
                    products[part * n_pairs + pair] = own[0];
                    lengths[part * n_pairs + pair] = std::sqrt(std::max(own[1] * own[2], 1e-30));
                    std::fill_n(own, 3, 0);
                }
            }
        }
    });
}

}  // namespace hashweave
