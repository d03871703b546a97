#!/usr/bin/env bash
# Tries a wheel beside the lowest version of each dependency that pyproject.toml allows:
#
#     .ci/lowest.sh dist/hashweave-*.whl
#
# What those depend on is at its newest, as it is for a user who pins only them.
set -euo pipefail

if [ $# -ne 1 ]; then
    echo "Usage: $0 WHEEL" >&2
    exit 2
fi
wheel=$(realpath "$1")
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

# Every extra but those that bring torch.
extras=$(python3 - "$checkout/pyproject.toml" <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    names = tomllib.load(file)["project"]["optional-dependencies"].keys() - {"deep", "embed"}
print(*(f"--extra={name}" for name in sorted(names)))
PYTHON
)

python3 -m venv lowest
export VIRTUAL_ENV=$scratch/lowest PATH=$scratch/lowest/bin:$PATH
pip install --quiet --disable-pip-version-check uv
# shellcheck disable=SC2086
uv pip install --resolution lowest-direct --only-binary :all: \
    --requirements "$checkout/pyproject.toml" $extras
uv pip install --no-deps "$wheel"

python "$checkout/.ci/examples.py" "$checkout/README.md" "$checkout/.ci/lowest.md"
