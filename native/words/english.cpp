#include "words/english.h"

#include <algorithm>

#include "words/vocabulary.h"

namespace hashweave {
namespace {

Vocabulary listed(std::string_view words) {
    Vocabulary set;
    for (size_t start = 0, end; (end = words.find(' ', start)) != words.npos; start = end + 1) {
        set.add(words.substr(start, end - start));
    }
    return set;
}

// The empty ending comes first, and then the other inflections.
constexpr uint32_t kInflections = 9;
constexpr size_t kLongestEnding = 7;
const Vocabulary kEndings = listed(
    " s es e ed ing y ies ied er ers ly al ally ion ions ation ations ic ics ical ically ity ities "
    "ment ments ive ness ence ent ance ant ate ated ates ating ize ized ization ism ous able or "
    "ors "
    "a us um is i ia ");
const Vocabulary kFunctionWords = listed(
    "about an and any are as at be been but by can could did do does for from had has have how if "
    "in into is it of on or should such that the their then there these they this to was were what "
    "when where which who whom why will with would ");

// As in stopped and stopping.
bool doubles(std::string_view root, std::string_view ending) {
    if (ending.size() < 3 || ending[0] != root.back()) return false;
    return ending.substr(1) == "ed" || ending.substr(1) == "ing" || ending.substr(1) == "er";
}

}  // namespace

bool are_forms(std::string_view first, std::string_view second) {
    if (first.size() > second.size()) std::swap(first, second);
    size_t root = std::mismatch(first.begin(), first.end(), second.begin()).first - first.begin();
    if (root >= kShortestRoot && root == first.size() && doubles(first, second.substr(root))) {
        return true;
    }
    for (; root >= kShortestRoot && second.size() - root <= kLongestEnding; --root) {
        const uint32_t one = kEndings.find(first.substr(root));
        if (one == Vocabulary::kAbsent) continue;
        const uint32_t other = kEndings.find(second.substr(root));
        if (other == Vocabulary::kAbsent) continue;
        // The shorter the root, the likelier it is that two unrelated words share it.
        const bool are_brief = first.size() + second.size() - 2 * root <= 5;
        if (root >= 5 || (root == 4 && are_brief) || std::max(one, other) < kInflections)
            return true;
    }
    return false;
}

size_t shortest_root(std::string_view word) {
    size_t root = word.size() - std::min(word.size() - kShortestRoot, kLongestEnding);
    while (kEndings.find(word.substr(root)) == Vocabulary::kAbsent &&
           !doubles(word.substr(0, root), word.substr(root))) {
        ++root;
    }
    return root;
}

bool is_function_word(std::string_view word) {
    return kFunctionWords.find(word) != Vocabulary::kAbsent;
}

}  // namespace hashweave
