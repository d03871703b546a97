// Whole numbers and strings as bytes. A number takes seven bits a byte, low bits first.
#pragma once

#include <string>
#include <string_view>

#include "common/basics.h"

namespace hashweave {

struct Malformed {};

inline void put(std::string& bytes, uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes.push_back(char(number | 0x80));
    bytes.push_back(char(number));
}

inline void put(std::string& bytes, std::string_view text) {
    put(bytes, text.size());
    bytes.append(text);
}

// It throws Malformed rather than read past the end.
class Reader {
  public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    bool done() const { return rest_.empty(); }

    uint8_t byte() {
        if (done()) throw Malformed{};
        const uint8_t first = rest_[0];
        rest_.remove_prefix(1);
        return first;
    }

    uint32_t number() {
        uint32_t total = 0;
        for (uint32_t shift = 0; shift < 32; shift += 7) {
            const uint32_t next = byte();
            total |= (next & 0x7F) << shift;
            if (next < 0x80) return total;
        }
        throw Malformed{};
    }

    std::string_view text() {
        const size_t size = number();
        if (size > rest_.size()) throw Malformed{};
        const std::string_view found = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return found;
    }

  private:
    std::string_view rest_;
};

}  // namespace hashweave
