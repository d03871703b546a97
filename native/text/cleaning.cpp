#include "text/cleaning.h"

#include <array>

namespace hashweave {
namespace {

// A mark that counts is spelt as a capital letter, which folded text does not have.
constexpr char32_t kPoint = U'A', kSlash = U'B', kPlus = U'C', kSharp = U'D', kMinus = U'E',
                   kLess = U'F', kMore = U'G', kPercent = U'H', kDollar = U'I';

constexpr bool is_digit(char32_t c) { return c - U'0' < 10; }
constexpr bool is_latin(char32_t c) { return c - U'a' < 26; }
constexpr bool is_letter(char32_t c) { return is_latin(c) || c >= 128; }
constexpr bool is_part(char32_t c) { return is_letter(c) || is_digit(c); }
constexpr bool is_kept(char32_t c) { return c - U'A' < 26; }
constexpr bool is_joiner(char32_t c) { return c - U'-' < 3; }  // - . /

constexpr auto kStays = [] {
    std::array<bool, 128> stays{};
    for (char32_t c = 0; c < 128; ++c) stays[c] = is_part(c) || is_kept(c);
    return stays;
}();

// What a byte becomes in a row of letters, digits and idle marks, or 0 if it needs any rule.
constexpr auto kPlain = [] {
    std::array<uint8_t, 256> plain{};
    for (char32_t c = 0; c < 128; ++c) plain[c] = is_part(c) ? c : is_kept(c) ? 0 : kSpace;
    for (const char mark : std::string_view("'`,./+#-<>%$")) plain[mark] = 0;
    return plain;
}();

// Every mark is below 64 but the backtick, which borrows the bit of the zero.
constexpr auto kBitOfMark = [] {
    std::array<uint64_t, 128> bits{};
    for (size_t c = 0; c < 64; ++c) bits[c] = uint64_t{1} << c;
    bits['`'] = 1;
    return bits;
}();

// The characters round a mark, which is at 0. Beyond the row they are zero.
struct Around {
    std::u32string_view text;
    size_t place;

    char32_t operator[](int step) const {
        return place + step < text.size() ? text[place + step] : 0;
    }
    bool number_starts(int step) const {
        return is_digit((*this)[step + ((*this)[step] == kPoint)]);
    }
};

// What stands in for the `length` characters from a mark on. With a length of 0 the mark stays.
struct Edit {
    size_t length = 0;
    char32_t spelling[4] = {};
};

Edit when(bool applies, Edit edit) { return applies ? edit : Edit{}; }

Edit comparison(Around at, char32_t kept) {
    int length = 1 + (at[1] == U'=');
    length += at[length] == kSpace;
    return when(at.number_starts(length), {size_t(length), {kSpace, kept}});
}

}  // namespace

std::vector<std::string_view> rows_of(std::string_view column) {
    std::vector<std::string_view> rows;
    for (size_t start = 0, end; (end = column.find('\0', start)) != column.npos; start = end + 1) {
        rows.push_back(column.substr(start, end - start));
    }
    return rows;
}

void append_wide(std::string& text, char32_t point) {
    const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text.push_back(char(0xFF80 >> more | point >> 6 * more));
    for (int left = more; left-- > 0;) text.push_back(char(0x80 | (point >> 6 * left & 0x3F)));
}

std::u32string_view Cleaner::operator()(std::string_view row) {
    if (const size_t size = part_plain_words(row)) return {plain_.data(), size};
    decode(row);
    keep_marks();
    part_words();
    return text_;
}

// Most short rows take this one pass. It gives the length of their words, or 0 for any other row.
size_t Cleaner::part_plain_words(std::string_view row) {
    if (plain_.size() < row.size() + 2) plain_.resize(2 * row.size() + 2, kSpace);
    char32_t* const out = plain_.data();
    size_t size = 1;
    bool in_word = false;
    for (const unsigned char byte : row) {
        if (!kPlain[byte]) return 0;
        const bool stays = (out[size] = kPlain[byte]) != kSpace;
        size += stays | in_word, in_word = stays;
    }
    out[size] = kSpace;
    return size + in_word;
}

void Cleaner::decode(std::string_view row) {
    text_.resize(row.size());
    char32_t* const text = text_.data();
    size_t size = 0;
    uint64_t marks = 0;
    for (const unsigned char byte : row) {
        if (byte < 0x80) {
            text[size++] = byte;
            marks |= kBitOfMark[byte];
        } else if (byte >= 0xC0) {
            text[size++] = byte & (byte < 0xE0 ? 0x1F : byte < 0xF0 ? 0x0F : 0x07);
        } else if (size) {
            text[size - 1] = text[size - 1] << 6 | (byte & 0x3F);
        }
    }
    text_.resize(size);
    marks_ = marks;
}

template <class Rule>
void Cleaner::apply(char32_t mark, const Rule& rule) {
    if (!(marks_ & kBitOfMark[mark])) return;
    other_.clear();
    size_t done = 0;
    for (size_t place = 0; place < text_.size(); ++place) {
        if (text_[place] != mark) continue;
        const Edit edit = rule(Around{text_, place});
        if (!edit.length) continue;
        other_.append(text_, done, place - done).append(edit.spelling);
        marks_ |= kBitOfMark[edit.spelling[0]];
        done = place + edit.length;
        place = done - 1;
    }
    if (done) text_.swap(other_.append(text_, done));
}

void Cleaner::keep_marks() {
    apply(U'\'', [](Around) { return Edit{1}; });  // O'Neil
    apply(U'`', [](Around) { return Edit{1}; });
    apply(U',', [](Around at) {  // 1,000
        const bool is_group = is_digit(at[1]) && is_digit(at[2]) && is_digit(at[3]);
        const bool is_whole = is_digit(at[-1]) && (at[-1] != U'0' || is_digit(at[-2]));
        return when(is_whole && is_group && !is_digit(at[4]), {1});
    });
    apply(U',', [](Around at) {  // 2,5
        return when(is_digit(at[-1]) && is_digit(at[1]), {1, {U'.'}});
    });
    apply(U'.', [](Around at) {  // 2.5 and .5
        return when(!is_letter(at[-1]) && at[-1] != U'.' && is_digit(at[1]), {1, {kPoint}});
    });
    apply(U'.', [](Around at) {  // U.S.A.
        const bool initials = is_letter(at[-1]) && is_letter(at[1]);
        return when(initials && !is_part(at[-2]) && !is_part(at[2]), {1});
    });
    apply(U'/', [](Around at) {  // 1/2
        return when(is_digit(at[-1]) && is_digit(at[1]), {1, {kSlash}});
    });
    apply(U'+', [](Around at) {  // C++
        return when(is_part(at[-1]) && at[1] == U'+', {2, {kPlus, kPlus}});
    });
    apply(U'+', [](Around at) {  // A+
        return when(is_part(at[-1]) && !is_part(at[1]), {1, {kPlus}});
    });
    apply(U'#', [](Around at) {  // C#
        return when(is_latin(at[-1]) && !is_part(at[-2]) && !is_part(at[1]), {1, {kSharp}});
    });
    apply(U'-', [](Around at) {  // -5
        return when((at[-1] == kSpace || at[-1] == U'(') && at.number_starts(1), {1, {kMinus}});
    });
    apply(U'-', [](Around at) {  // A- and AB-
        const char32_t before = at[is_latin(at[-2]) ? -3 : -2];
        const bool starts = !is_latin(before) && !is_digit(before) && before != U'-';
        const bool ends = std::u32string_view(U" ,;)").find(at[1]) != std::u32string_view::npos;
        return when(is_latin(at[-1]) && starts && ends, {1, {kMinus}});
    });
    apply(U'-', [](Around at) {  // 1-2kg
        const bool from = is_digit(at[-1]) && at[is_digit(at[-2]) ? -3 : -2] == kSpace;
        return when(from && is_digit(at[1]) && !(is_digit(at[2]) && is_digit(at[3])),
                    {1, {kSpace}});
    });
    apply(U'<', [](Around at) { return comparison(at, kLess); });
    apply(U'>', [](Around at) { return comparison(at, kMore); });
    apply(U'%', [](Around) { return Edit{1, {kSpace, kPercent, kSpace}}; });
    apply(U'$', [](Around) { return Edit{1, {kSpace, kDollar, kSpace}}; });
    apply(U'0', [](Around at) {  // 0.5 is .5
        return when(at[1] == kPoint && !is_digit(at[-1]) && at[-1] != kPoint, {1});
    });
}

// Hyphens, points and slashes part words, but not what has both letters and digits. So Jean-Pierre
// is Jean Pierre, and PS-LX350H is PSLX350H.
void Cleaner::part_words() {
    const size_t n = text_.size();
    other_.resize(n + 2);
    size_t size = 0;
    other_[size++] = kSpace;
    size_t start = 0;
    if (!(marks_ >> U'-' & 7)) {  // Most rows have none, and need no branch.
        char32_t* const out = other_.data();
        bool in_word = false;
        for (; start <= n; ++start) {
            const char32_t c = text_[start];
            const bool stays = (c >= 128) | kStays[c & 127];
            out[size] = kSpace + stays * (c - kSpace);
            size += stays | in_word, in_word = stays;
        }
    }
    for (size_t stop; start < n; start = stop + 1) {
        bool letters = false, digits = false;
        for (stop = start; stop < n; ++stop) {
            const char32_t c = text_[stop];
            if (!is_part(c) && !is_joiner(c) && !is_kept(c)) break;
            letters |= is_letter(c), digits |= is_digit(c);
        }
        const auto part = [&] {
            if (other_[size - 1] != kSpace) other_[size++] = kSpace;
        };
        for (size_t place = start; place < stop; ++place) {
            const Around at{text_, place};
            if (!is_joiner(at[0])) {
                other_[size++] = at[0];
            } else if (!(letters && digits && is_part(at[-1]) && is_part(at[1]))) {
                part();
            }
        }
        part();
    }
    other_.resize(size);
    text_.swap(other_);
}

}  // namespace hashweave
