#include "checks/check.h"

int main() {
    using namespace hashweave;
    check_weighted();
    check_vectors();
    check_hamming();
    check_words();
    check_entities();
}
