#!/bin/sh
# Test the C++ core without Python: native/check.sh [BUILD_FOLDER]
#
# Needs CMake and a compiler. With Debian's libsimde-dev it also runs the AVX-512 kernel on a CPU
# that lacks it, and with g++-aarch64-linux-gnu and qemu-user it runs the Arm build. With
# g++-mingw-w64-x86-64-posix and wine it runs the Windows build.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-$root/build/check}
flags="-O1 -Werror -DHASHWEAVE_INLINE=inline"

build() {
    name=$1
    shift
    cmake -S "$root" -B "$folder/$name" -DHASHWEAVE_CHECK=ON "$@" >/dev/null
    cmake --build "$folder/$name" --parallel "$(getconf _NPROCESSORS_ONLN)" >/dev/null
}

emulate=OFF
if [ "$(uname -m)" = x86_64 ] && ! grep -qs avx512f /proc/cpuinfo; then
    if echo '#include <simde/x86/avx512/ternarylogic.h>' | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1; then
        emulate=ON
    else
        echo "Skipped the AVX-512 kernel: the CPU lacks it, and SIMDe is not installed."
    fi
fi

echo "Under AddressSanitizer and UndefinedBehaviorSanitizer (AVX-512 through SIMDe: $emulate)"
build sanitised -DHASHWEAVE_EMULATE_AVX512=$emulate -DCMAKE_CXX_FLAGS="$flags -g1 \
-D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all"
"$folder/sanitised/check"

if command -v aarch64-linux-gnu-g++ >/dev/null && command -v qemu-aarch64 >/dev/null; then
    echo "On Arm, under QEMU"
    build arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
        -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS=-static
    qemu-aarch64 "$folder/arm/check"
elif [ "$(uname -m)" = x86_64 ]; then
    echo "Skipped the NEON kernel: aarch64-linux-gnu-g++ or qemu-aarch64 is not installed."
fi

if command -v x86_64-w64-mingw32-g++-posix >/dev/null && command -v wine >/dev/null; then
    echo "For Windows, under Wine"
    build windows -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix \
        -DCMAKE_CXX_FLAGS="$flags"
    WINEPREFIX=$(cd "$folder" && pwd)/wine
    export WINEPREFIX WINEDEBUG=-all
    wine "$folder/windows/check.exe"
    wineserver --wait
elif [ "$(uname -m)" = x86_64 ]; then
    echo "Skipped Windows: x86_64-w64-mingw32-g++-posix or wine is not installed."
fi
