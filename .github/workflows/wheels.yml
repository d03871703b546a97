# Builds and tries the wheels that [tool.cibuildwheel] in pyproject.toml names. It publishes nothing.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v5
        with:
          name: source
          path: dist/*.tar.gz

  wheels:
    needs: source
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        # The Windows image has MinGW-w64's g++ on its PATH.
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: source
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install cibuildwheel==4.4.0
      - run: python -m cibuildwheel --output-dir wheelhouse hashweave-*.tar.gz
        shell: bash
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.system }}
          path: wheelhouse/*.whl
