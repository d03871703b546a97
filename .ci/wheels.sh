#!/usr/bin/env bash
# Builds the source distribution and, from it, the two manylinux wheels, and tries each:
#
#     .ci/wheels.sh dist
#
# Needs Linux, a compiler and micromamba, which brings the Pythons. These wheels need about as new
# a glibc as this machine's. cibuildwheel makes those for older systems, and for macOS and Windows.
set -euo pipefail

if [ $# -ne 1 ]; then
    echo "Usage: $0 FOLDER" >&2
    exit 2
fi
dist=$(realpath "$1")
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
# Or else each Python would choose the compiler and the flags that it was built with.
export CXX=${CXX:-c++}

quietly() { "$@" > "$scratch/log" 2>&1 || { cat "$scratch/log"; exit 1; }; }

for version in 3.11 3.12 3.14; do
    quietly micromamba create --yes --prefix "$scratch/$version" \
        --override-channels --channel conda-forge "python=$version"
done
3.12/bin/python -m venv tools
export PATH=$scratch/tools/bin:$PATH UV_CONSTRAINT=$checkout/constraints.txt
export UV_BUILD_CONSTRAINT=$UV_CONSTRAINT
quietly pip install --constraint "$UV_CONSTRAINT" uv
quietly uv pip install --python tools --group "$checkout/pyproject.toml:wheels"

quietly uv build --python 3.12/bin/python --sdist --out-dir built "$checkout"
mkdir source
tar --extract --file built/*.tar.gz --directory source --strip-components 1
for version in 3.11 3.12; do
    echo "Building for Python $version"
    CCACHE_BASEDIR=$scratch/source \
        quietly uv build --python "$version/bin/python" --wheel --out-dir built source
done
quietly auditwheel repair --wheel-dir repaired built/*.whl
quietly abi3audit --strict --verbose repaired/*-abi3-*.whl

# The PATH holds the new environment alone, so nothing can be compiled.
try() {
    echo "Trying $(basename "$2") on Python $1"
    quietly uv venv --python "$1/bin/python" "clean-$1"
    quietly env PATH="$scratch/clean-$1/bin" "$scratch/tools/bin/uv" pip install \
        --python "clean-$1" --only-binary :all: "$2"
    PATH=$scratch/clean-$1/bin hashweave demo
}
try 3.11 repaired/*-cp311-cp311-manylinux*.whl
try 3.14 repaired/*-cp312-abi3-manylinux*.whl
PATH=$scratch/clean-3.14/bin:$PATH python "$checkout/.ci/examples.py" "$checkout/README.md"

mkdir -p "$dist"
cp built/*.tar.gz repaired/*.whl "$dist"
