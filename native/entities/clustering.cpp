#include "entities/clustering.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <unordered_map>

namespace hashweave {
namespace {

constexpr size_t kEdgesATask = 4096;

// The clusters of one connected component. It keeps its memory from one to the next.
class Linkage {
  public:
    Linkage(Forest& forest, double cut, Job& job) : forest_(forest), cut_(cut), job_(job) {}

    void operator()(const Edges& edges, size_t first, size_t last, std::vector<Merge>& merges) {
        load(edges, first, last);
        for (size_t step = 1; !queue_.empty(); ++step) {
            if (step % 4096 == 0) job_.poll();
            auto [negated, kept, gone] = queue_.top();
            queue_.pop();
            const auto link = nodes_[kept].links.find(gone);
            if (link == nodes_[kept].links.end()) continue;
            // A row of the smaller cluster that was compared with none of the other counts as a no.
            const Sum& sum = sums_[link->second];
            const double fewest = std::min(nodes_[kept].count, nodes_[gone].count);
            const double chance = sum.total / std::max(sum.weight, fewest);
            if (chance != -negated) {
                if (cut_ < chance && chance < -negated) queue_.push({-chance, kept, gone});
                continue;
            }
            if (nodes_[kept].links.size() < nodes_[gone].links.size()) std::swap(kept, gone);
            const size_t stake = forest_.size_of(roots_[kept]) * forest_.size_of(roots_[gone]);
            if (!forest_.merge(roots_[kept], roots_[gone])) continue;
            merges.push_back({chance, double(stake)});
            absorb(kept, gone);
        }
    }

  private:
    struct Sum {
        double total, weight;
    };

    struct Node {
        std::unordered_map<uint32_t, uint32_t> links;  // by other node, the place of their sum
        uint32_t count = 1;
    };

    void load(const Edges& edges, size_t first, size_t last) {
        roots_.assign(edges.first + first, edges.first + last);
        roots_.insert(roots_.end(), edges.second + first, edges.second + last);
        std::sort(roots_.begin(), roots_.end());
        roots_.erase(std::unique(roots_.begin(), roots_.end()), roots_.end());
        const auto node = [&](int32_t root) {
            return uint32_t(std::lower_bound(roots_.begin(), roots_.end(), root) - roots_.begin());
        };
        nodes_.assign(roots_.size(), {}), sums_.clear();
        for (size_t at = first; at < last; ++at) {
            const uint32_t one = node(edges.first[at]), other = node(edges.second[at]);
            nodes_[one].links[other] = nodes_[other].links[one] = uint32_t(sums_.size());
            sums_.push_back({edges.weight[at] * edges.chance[at], edges.weight[at]});
            offer(sums_.back(), one, other);
        }
        for (int32_t& row : roots_) row = forest_.root(row);
    }

    void absorb(uint32_t kept, uint32_t gone) {
        Node &own = nodes_[kept], &lost = nodes_[gone];
        own.count += lost.count;
        own.links.erase(gone), lost.links.erase(kept);
        for (const auto [other, place] : lost.links) {
            nodes_[other].links.erase(gone);
            const auto [link, is_new] = own.links.try_emplace(other, place);
            Sum& sum = sums_[link->second];
            if (is_new) {
                nodes_[other].links[kept] = place;
            } else {
                sum.total += sums_[place].total, sum.weight += sums_[place].weight;
            }
            offer(sum, kept, other);
        }
        lost.links.clear();
    }

    void offer(const Sum& sum, uint32_t one, uint32_t other) {
        if (sum.total / sum.weight > cut_) queue_.push({-sum.total / sum.weight, one, other});
    }

    using Offer = std::tuple<double, uint32_t, uint32_t>;

    Forest& forest_;
    const double cut_;
    Job& job_;
    std::vector<int32_t> roots_;
    std::vector<Node> nodes_;
    std::vector<Sum> sums_;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> queue_;
};

}  // namespace

Forest::Forest(const int32_t* labels, size_t n_rows, const Constraints& rules)
    : parents_(labels, labels + n_rows),
      sizes_(n_rows),
      held_(rules.size ? n_rows : 0),
      n_same_(rules.n_same) {
    for (size_t row = 0; row < n_rows; ++row) ++sizes_[labels[row]];
    for (size_t at = 0; at < rules.size; ++at) {
        const uint64_t value = uint64_t(rules.columns[at]) << 32 | uint32_t(rules.values[at]);
        held_[labels[rules.rows[at]]].push_back(value);
    }
    for (Values& own : held_) {
        std::sort(own.begin(), own.end());
        own.erase(std::unique(own.begin(), own.end()), own.end());
    }
}

int32_t Forest::root(int32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
}

bool Forest::allow(const Values& one, const Values& other) const {
    if (one.size() > other.size()) return allow(other, one);
    for (auto first = one.begin(); first != one.end();) {
        const uint64_t column = *first >> 32;
        const auto last = std::lower_bound(first, one.end(), (column + 1) << 32);
        const auto theirs = std::lower_bound(other.begin(), other.end(), column << 32);
        if (theirs != other.end() && *theirs >> 32 == column) {
            const bool meet = std::any_of(first, last, [&](uint64_t value) {
                return std::binary_search(theirs, other.end(), value);
            });
            if (meet != (column < n_same_)) return false;
        }
        first = last;
    }
    return true;
}

bool Forest::merge(int32_t kept, int32_t gone) {
    if (kept == gone) return false;
    if (!held_.empty()) {
        Values &own = held_[kept], &lost = held_[gone], both;
        if (!allow(own, lost)) return false;
        std::set_union(own.begin(), own.end(), lost.begin(), lost.end(), std::back_inserter(both));
        own = std::move(both), lost = Values();
    }
    parents_[gone] = kept, sizes_[kept] += sizes_[gone];
    return true;
}

void Forest::write_labels(int32_t* labels) {
    std::fill_n(labels, parents_.size(), -1);
    for (int32_t row = 0; size_t(row) < parents_.size(); ++row) {
        int32_t& lowest = labels[root(row)];
        labels[row] = lowest = lowest < 0 ? row : lowest;
    }
}

std::vector<Merge> agglomerate(Forest& forest, const Edges& edges, double cut, Job& job) {
    const auto end_of_run = [&](size_t at) {
        while (at && at < edges.size && edges.component[at] == edges.component[at - 1]) ++at;
        return std::min(at, edges.size);
    };
    std::vector<size_t> bounds{0};
    while (bounds.back() < edges.size) bounds.push_back(end_of_run(bounds.back() + kEdgesATask));
    std::vector<std::vector<Merge>> merges(bounds.size() - 1);
    job.run(merges.size(), job.threads_for(300.0 * double(edges.size)), [&](size_t task) {
        Linkage linkage(forest, cut, job);
        for (size_t first = bounds[task], last; first < bounds[task + 1]; first = last) {
            linkage(edges, first, last = end_of_run(first + 1), merges[task]);
        }
    });
    std::vector<Merge> all;
    for (const auto& some : merges) all.insert(all.end(), some.begin(), some.end());
    return all;
}

}  // namespace hashweave
