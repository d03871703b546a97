// The core's tests without Python. native/check.sh runs them under the sanitisers, and under
// emulation for the instruction sets that the machine lacks.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#define EXPECT(condition) ((condition) ? void() : fail(#condition, __FILE__, __LINE__))

namespace hashweave {

inline std::mt19937_64 random_bits(1);
inline std::string context;

[[noreturn]] inline void fail(const char* condition, const char* file, int line) {
    std::fprintf(stderr, "%s:%d: %s fails for %s\n", file, line, condition, context.c_str());
    std::_Exit(1);
}

template <class Failure, class Call>
bool throws(const Call& call) {
    try {
        call();
    } catch (const Failure&) {
        return true;
    }
    return false;
}

void check_hamming();
void check_words();
void check_weighted();
void check_vectors();
void check_entities();

}  // namespace hashweave
