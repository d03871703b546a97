cmake_minimum_required(VERSION 3.18)
project(hashweave LANGUAGES CXX)

if(MSVC OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR (WIN32 AND NOT MINGW))
  message(FATAL_ERROR
    "hashweave's kernels use the vector types of GCC and Clang, and this compiler is "
    "${CMAKE_CXX_COMPILER}. On Windows, install a wheel, or put MinGW-w64's g++ on the PATH "
    "and set CXX=g++. Visual C++ and clang-cl are not supported.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(HASHWEAVE_CHECK "Build the C++ test in place of the Python module" OFF)
option(HASHWEAVE_EMULATE_AVX512 "Run the AVX-512 kernel through SIMDe, for tests" OFF)

find_package(Threads REQUIRED)

file(GLOB SOURCES CONFIGURE_DEPENDS native/*/*.cpp)
list(FILTER SOURCES EXCLUDE REGEX "/native/(checks|python)/[^/]*$")
add_library(core STATIC ${SOURCES} native/hamming/kernels/portable.cpp)
target_include_directories(core PUBLIC native)
# Stored codes must be the same on every CPU, so no multiplication is fused with an addition.
target_compile_options(core PRIVATE -Wall -Wextra -ffp-contract=off)
target_link_libraries(core PUBLIC Threads::Threads)

# Left to reorder the adder trees, GCC keeps more values alive than there are registers.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(core PRIVATE -fno-tree-ter -fno-tree-reassoc)
endif()

if(MINGW)
  # No DLL of the compiler's has to ship with the module.
  target_link_options(core PUBLIC -static)
  # On Windows GCC aligns the stack to 16 bytes, yet spills wider registers as if it did more.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(core PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endif()

# Ask the compiler what it targets: CMAKE_SYSTEM_PROCESSOR can name the host in its place.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" TARGETS_X86_64)
check_cxx_symbol_exists(__aarch64__ "" TARGETS_ARM64)

# Only a kernel's own file gets its instruction set, so that one build runs on every CPU.
if(TARGETS_X86_64)
  target_sources(core PRIVATE native/hamming/kernels/avx2.cpp native/hamming/kernels/avx512.cpp)
  target_compile_options(core PUBLIC -mpopcnt)
  set_source_files_properties(native/hamming/kernels/avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  if(HASHWEAVE_EMULATE_AVX512)
    target_compile_definitions(core PRIVATE HASHWEAVE_EMULATE_AVX512)
    set_source_files_properties(native/hamming/kernels/avx512.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
  else()
    set_source_files_properties(native/hamming/kernels/avx512.cpp PROPERTIES COMPILE_OPTIONS -mavx512f)
  endif()
elseif(TARGETS_ARM64)
  target_sources(core PRIVATE native/hamming/kernels/neon.cpp)
endif()

if(HASHWEAVE_CHECK)
  file(GLOB CHECKS CONFIGURE_DEPENDS native/checks/*.cpp)
  add_executable(check ${CHECKS})
  target_link_libraries(check PRIVATE core)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB BINDINGS CONFIGURE_DEPENDS native/python/*.cpp)
  # Before Python 3.12, nanobind ignores STABLE_ABI.
  nanobind_add_module(_native STABLE_ABI NB_DOMAIN hashweave ${BINDINGS})
  target_link_libraries(_native PRIVATE core)
  install(TARGETS _native LIBRARY DESTINATION hashweave)
endif()
