name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Let the sandbox make user namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Lint
        if: runner.os == 'Linux'
        run: make lint PYTHON=python
      - name: Test
        if: runner.os != 'Windows'
        run: make test PYTHON=python
      - name: Test on Windows
        if: runner.os == 'Windows'
        run: |
          python -m venv .venv
          .venv/Scripts/python -m pip install --editable . --requirement tests/windows/requirements.txt
          cd tests/peers && npm install --no-package-lock --no-audit --no-fund && cd ../..
          PYTHONUTF8=1 .venv/Scripts/python -m pytest -q -rs -n auto @tests/windows/selection.txt
