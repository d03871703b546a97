#include "checks/check.h"

int main() {
    using namespace hashweave;
    check_hamming();
    check_words();
}
