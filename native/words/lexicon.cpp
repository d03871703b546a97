#include "words/lexicon.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "words/english.h"

namespace hashweave {
namespace {

constexpr double kFunctionWordShare = 0.1, kRespeltShare = 0.95;
// Of a record's words: the most to look for, how many postings may propose rows, and the share of
// all records above which a word says too little to be worth its list.
constexpr size_t kMostRecordTerms = 32, kMostTypos = 3;
constexpr double kProposingPostings = 2000, kCommonShare = 0.05;

struct Draft {
    std::string word;
    Reach reach;
    double weight, count = 0;
    double frequency = 1;  // in a record that is just like the query
};

// Add up the weights of a word that is there twice, and keep the `most` heaviest, heaviest first.
void settle(std::vector<Draft>& drafts, size_t most) {
    const auto key = [](const Draft& draft) { return std::tie(draft.word, draft.reach); };
    std::stable_sort(drafts.begin(), drafts.end(),
                     [&](auto& a, auto& b) { return key(a) < key(b); });
    size_t size = 0;
    for (size_t at = 0; at < drafts.size(); ++at) {
        if (size && key(drafts[size - 1]) == key(drafts[at])) {
            drafts[size - 1].weight += drafts[at].weight;
            drafts[size - 1].frequency += drafts[at].frequency;
        } else {
            std::swap(drafts[size++], drafts[at]);
        }
    }
    drafts.resize(size);
    std::stable_sort(drafts.begin(), drafts.end(),
                     [](auto& a, auto& b) { return a.weight > b.weight; });
    drafts.resize(std::min(size, most));
}

// A guess stands in for its word, so it adds nothing to the whole.
Query finished(std::vector<Draft>& drafts) {
    double total = 0;
    for (const Draft& draft : drafts) total += is_guess(draft.reach) ? 0 : draft.weight;
    std::vector<Term> terms;
    for (Draft& draft : drafts) {
        const double share = std::min(draft.weight / total, 1.0);
        terms.push_back({std::move(draft.word), draft.reach, uint32_t(share * kWholeWeight), true});
    }
    const double part = part_for_having(terms);
    double full = 0;
    for (size_t at = 0; at < terms.size(); ++at) {
        const double often = drafts[at].frequency / (drafts[at].frequency + kK1);
        if (!is_guess(terms[at].reach)) full += terms[at].weight * (part + (1 - part) * often);
    }
    return {std::move(terms), uint32_t(full)};
}

// A word's weight in a field grows as 1 + ln(count), as in the features.
std::vector<Draft> words_of(const Field& field, size_t row, WordReader& read) {
    std::vector<Draft> drafts;
    read(field.text, row,
         [&](std::string_view word) { drafts.push_back({std::string(word), Reach::kExact, 1}); });
    settle(drafts, drafts.size());
    for (Draft& draft : drafts) draft.weight = draft.weight > 1 ? 1 + std::log(draft.weight) : 1;
    return drafts;
}

}  // namespace

double part_for_having(const std::vector<Term>& terms) {
    const auto is_typed = [](const Term& term) { return !is_guess(term.reach); };
    const double n = std::max<double>(std::count_if(terms.begin(), terms.end(), is_typed), 3);
    return 0.35 * 9 / (n * n);
}

void put(std::string& bytes, const std::vector<Term>& terms) {
    put(bytes, terms.size());
    for (const Term& term : terms) {
        put(bytes, term.word), put(bytes, uint8_t(term.reach));
        put(bytes, term.weight), put(bytes, term.proposes);
    }
}

std::vector<Term> read_terms(Reader& reader) {
    const size_t count = reader.number();
    if (count > kMostTerms) throw Malformed{};
    std::vector<Term> terms(count);
    for (Term& term : terms) {
        term = {std::string(reader.text()), Reach(reader.byte()), reader.number(), !!reader.byte()};
        if (term.weight > kWholeWeight) throw Malformed{};
    }
    return terms;
}

Lexicon::Lexicon(std::string_view bytes, size_t n_records) : n_records_(double(n_records)) {
    Reader reader(bytes);
    const Chunk chunk(reader);
    n_sampled_ = std::max<double>(chunk.n_rows, 1);
    chunk.each_word([&](std::string_view word, uint32_t count) {
        if (count > chunk.n_rows) throw Malformed{};
        vocabulary_.add(word), counts_.push_back(count);
    });
    vocabulary_.sort();
}

// How many sampled rows hold any variant of the word, were they to occur independently.
double Lexicon::count_of(std::string_view word, Reach reach) const {
    double none = 1;
    for (const Variant& one : vocabulary_.variants(word, reach))
        none *= 1 - counts_[one.word] / n_sampled_;
    return n_sampled_ * (1 - none);
}

double Lexicon::rarity(double count) const { return std::log((n_sampled_ + 1) / (count + 0.5)); }

Query Lexicon::of_free_text(const std::vector<Field>& fields, size_t row, const Text& respellings,
                            WordReader& read) const {
    // Several sources may read the same word out of the text.
    std::vector<Draft> drafts;
    Vocabulary seen;
    for (const Field& field : fields) {
        for (Draft& draft : words_of(field, row, read)) {
            const size_t n_seen = seen.size();
            if (seen.add(draft.word) < n_seen) continue;
            if (is_function_word(draft.word)) {
                draft.weight *= kFunctionWordShare * rarity(count_of(draft.word, Reach::kExact));
            } else {
                const double count = count_of(draft.word, Reach::kForms);
                const bool is_known = vocabulary_.find(draft.word) != Vocabulary::kAbsent;
                if (!is_known) {
                    const double guessed = std::max(count_of(draft.word, Reach::kGuesses), count);
                    drafts.push_back({draft.word, Reach::kGuesses, draft.weight * rarity(guessed)});
                }
                draft.reach = is_known ? Reach::kLonger : Reach::kForms;
                draft.weight *= rarity(count);
            }
            drafts.push_back(std::move(draft));
        }
    }
    for (size_t other = 0; other < respellings.rows.size(); ++other) {
        std::vector<Draft> added;
        double replaced = 0, rarities = 0;
        Vocabulary kept;
        read(respellings, other, [&](std::string_view word) {
            const size_t n_seen = seen.size();
            kept.add(word);
            if (seen.add(word) < n_seen) return;
            added.push_back(
                {std::string(word), Reach::kRespelt, rarity(count_of(word, Reach::kExact))});
            rarities += added.back().weight;
        });
        for (const Draft& draft : drafts) {
            const bool is_gone =
                !is_guess(draft.reach) && kept.find(draft.word) == Vocabulary::kAbsent;
            replaced += is_gone ? draft.weight : 0;
        }
        for (Draft& draft : added) {
            draft.weight *= kRespeltShare * replaced / rarities;
            if (replaced > 0) drafts.push_back(std::move(draft));
        }
    }
    settle(drafts, kMostTerms);
    return finished(drafts);
}

Query Lexicon::of_record(const std::vector<Field>& fields, size_t row, WordReader& read) const {
    std::vector<Draft> drafts;
    for (const Field& field : fields) {
        std::vector<Draft> own = words_of(field, row, read);
        double squares = 0, n_words = 0;
        for (Draft& draft : own) {
            n_words += draft.frequency;
            const uint32_t number = vocabulary_.find(draft.word);
            draft.count = number == Vocabulary::kAbsent ? 0 : counts_[number];
            draft.weight *= rarity(draft.count);
            squares += draft.weight * draft.weight;
        }
        for (Draft& draft : own) {
            draft.weight *= field.weight / std::sqrt(squares);
            draft.frequency *= field.weight / (1 - kB + kB * n_words / field.usual_length);
            drafts.push_back(std::move(draft));
        }
    }
    settle(drafts, kMostRecordTerms);
    for (size_t at = 0, size = drafts.size(); at < size && drafts.size() < size + kMostTypos;
         ++at) {
        if (drafts[at].count) continue;
        const double count = count_of(drafts[at].word, Reach::kTypos);
        const double weight = drafts[at].weight * rarity(count) / rarity(0);
        drafts.push_back({drafts[at].word, Reach::kTypos, weight, count});
    }
    std::stable_sort(drafts.begin(), drafts.end(),
                     [](auto& a, auto& b) { return a.count < b.count; });

    const double allowed = kProposingPostings * n_sampled_ / std::max(n_records_, n_sampled_);
    size_t n_proposing = 0;
    for (double spent = 0; n_proposing < drafts.size(); ++n_proposing) {
        if (spent > 0 && spent + drafts[n_proposing].count > allowed) break;
        spent += drafts[n_proposing].count;
    }
    while (drafts.size() > n_proposing && drafts.back().count > kCommonShare * n_sampled_) {
        drafts.pop_back();
    }
    Query query = finished(drafts);
    for (size_t at = n_proposing; at < drafts.size(); ++at) query.terms[at].proposes = false;
    return query;
}

}  // namespace hashweave
