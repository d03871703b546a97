// The binding of candidates. Their lists travel between processes as bytes.
#include "python/arguments.h"
#include "search/candidates.h"

namespace hashweave {
namespace {

template <class T>
std::vector<T> unpacked(const nb::bytes& bytes) {
    std::vector<T> items(bytes.size() / sizeof(T));
    if (!items.empty()) std::memcpy(items.data(), bytes.c_str(), items.size() * sizeof(T));
    return items;
}

Candidates listed(const nb::bytes& bytes, size_t n_queries) {
    Candidates found = unpacked<Candidate>(bytes);
    for (const Candidate& one : found) {
        if (size_t(one.query) >= n_queries) throw nb::index_error("no such query");
    }
    return found;
}

nb::bytes packed(const Candidates& found) {
    return nb::bytes(found.data(), found.size() * sizeof(Candidate));
}

// Each scan is a generator, its queries, and for each of those a line of rows and one of costs.
std::vector<Candidates> by_query(const nb::list& scans, size_t n_queries, size_t n_rows) {
    std::vector<Candidates> found(n_queries);
    for (const nb::handle scan : scans) {
        Arrays arrays;
        const int32_t generator = nb::cast<int32_t>(scan[0]);
        const size_t n_lines = nb::len(nb::object(scan[1]));
        const auto rows = arrays.get<int64_t>(scan[2]);
        const int32_t* costs = arrays.get<int32_t>(scan[3], rows.size);
        size_t at = 0;
        for (const nb::handle owner : scan[1]) {
            const int32_t query = nb::cast<int32_t>(owner);
            for (const size_t end = at + rows.size / n_lines; at < end; ++at) {
                if (rows.data[at] >= int64_t(n_rows)) throw nb::index_error("no such row");
                if (rows.data[at] < 0) continue;
                found.at(query).push_back({rows.data[at], query, generator, costs[at], 0, 0, 0});
            }
        }
    }
    return found;
}

// `segment` is its first row, the codes' length, its codes and its postings. `asked` is the
// queries' limits, terms, codes and projections, and whether words are scored.
nb::bytes proposed(const nb::tuple& segment, const nb::tuple& asked, nb::handle mask,
                   const nb::list& scans) {
    Arrays arrays;
    const size_t n_bits = nb::cast<size_t>(segment[1]), width = divide_up(n_bits, 8);
    const size_t n_rows = nb::len(nb::object(segment[2]));
    const IndexedRows rows{nb::cast<int64_t>(segment[0]), n_bits,
                           arrays.get<uint8_t>(segment[2], n_rows * width),
                           segment[3].is_none() ? nullptr : nb::cast<const Postings*>(segment[3]),
                           mask.is_none() ? nullptr : arrays.get<uint8_t>(mask, n_rows)};
    if (rows.postings && rows.postings->n_rows() != n_rows) throw Malformed{};
    const auto limits = unpacked<Limits>(nb::cast<nb::bytes>(asked[0]));
    const nb::bytes terms = nb::cast<nb::bytes>(asked[1]);
    const size_t n_queries = limits.size();
    const Plan plan{n_queries,
                    limits.data(),
                    {terms.c_str(), terms.size()},
                    arrays.get<uint8_t>(asked[2], n_queries * width),
                    asked[3].is_none() ? nullptr : arrays.get<float>(asked[3], n_queries * n_bits),
                    nb::cast<bool>(asked[4])};
    std::vector<Candidates> scanned = by_query(scans, n_queries, n_rows);
    Candidates found;
    without_gil(0, [&](Job& job) { found = propose(plan, rows, std::move(scanned), job); });
    return packed(found);
}

nb::bytes merged(const nb::bytes& given, const nb::bytes& first, const nb::bytes& second) {
    const auto limits = unpacked<Limits>(given);
    return packed(
        merge(listed(first, limits.size()), listed(second, limits.size()), limits.data()));
}

nb::bytes without_row(const nb::bytes& given, int64_t row) {
    Candidates found = unpacked<Candidate>(given);
    const auto is_it = [&](const Candidate& one) { return one.row == row; };
    found.erase(std::remove_if(found.begin(), found.end(), is_it), found.end());
    return packed(found);
}

// For each list: its query, its length, and its first, k-th and last cost.
nb::list outlines(const nb::bytes& given, size_t k) {
    nb::list found;
    each_list(unpacked<Candidate>(given), [&](auto first, auto last) {
        const int32_t kth = first[std::clamp<ptrdiff_t>(k, 1, last - first) - 1].cost;
        found.append(nb::make_tuple(first->query, last - first, first->cost, kth, last[-1].cost));
    });
    return found;
}

// The pairs' queries, rows and distances, and their BM25 as a share of its limit. Where no words
// are looked for, the last is what their vectors' cosine was estimated at.
nb::tuple shortlisted(const nb::bytes& given, const nb::bytes& found, size_t k) {
    const auto limits = unpacked<Limits>(given);
    const Candidates kept =
        shortlist(listed(found, limits.size()), limits.data(), std::max<size_t>(k, 1));
    Buffer<int32_t> queries(kept.size());
    Buffer<int64_t> rows(kept.size()), distances(kept.size());
    Buffer<double> estimates(kept.size());
    for (size_t at = 0; at < kept.size(); ++at) {
        queries[at] = kept[at].query, rows[at] = kept[at].row, distances[at] = kept[at].distance;
        const bool by_words = limits[kept[at].query].of(kWords).reach;
        estimates[at] = by_words ? std::min(double(kept[at].bm25) / kWholeWeight, 0.99)
                                 : -double(kept[at].cost) / kWholeWeight;
    }
    return to_vectors(queries, rows, distances, estimates);
}

}  // namespace

void bind_search(nb::module_& module) {
    module.def("propose", proposed, "segment"_a, "asked"_a, "mask"_a.none(), "scans"_a);
    module.def("merged", merged);
    module.def("without_row", without_row);
    module.def("outlines", outlines);
    module.def("shortlist", shortlisted);
}

}  // namespace hashweave
