name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  OMP_NUM_THREADS: "1"
  OPENBLAS_NUM_THREADS: "1"
  TORCH_INDEX: https://download.pytorch.org/whl/cpu

jobs:
  # Each system installs as the README says, on the oldest Python and on the newest.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      BIN: ${{ matrix.os == 'windows-latest' && '.venv/Scripts' || '.venv/bin' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install with make
        if: runner.os != 'Windows'
        run: make setup PYTHON=python ${{ runner.os == 'macOS' && 'TORCH_INDEX=' || '' }}
      - name: Install without make
        if: runner.os == 'Windows'
        run: |
          python check_system.py
          python -m venv .venv
          "$BIN/pip" install -r requirements-dev.txt
          "$BIN/pip" install --no-deps -e .
      - name: Search a table with the command
        run: '"$BIN/hidden-causes" discover sample_data/tables/diamonds.csv'
      - name: Install a browser
        run: '"$BIN/python" -m playwright install --with-deps chromium'
      - name: Test
        run: '"$BIN/python" -m pytest -n 2 --dist loadfile --no-loadscope-reorder'

  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lowest PYTHON=python
