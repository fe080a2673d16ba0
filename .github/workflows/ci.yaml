name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-docs, test-install, test-cluster]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make dev
      - if: matrix.target != 'test-cluster'
        run: make ${{ matrix.target }}
      - if: matrix.target == 'test-cluster'
        name: Run make test-cluster, as root and with SeaweedFS
        run: |
          "$CONDA/bin/conda" create --quiet --yes --prefix .tools/ --override-channels -c conda-forge seaweedfs
          sudo env PATH="$PWD/.tools/bin:$PATH" make test-cluster
