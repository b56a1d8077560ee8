name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  CARGO_INCREMENTAL: "0"
  # The runners are cloud machines, and no test may ask their metadata server.
  GCE_METADATA_HOST: 127.0.0.1:9
  NO_GCE_CHECK: "true"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: windows-2025, library: adbc_driver_bigquery.dll, server: scripted.exe }
          - { system: macos-15, library: libadbc_driver_bigquery.dylib, server: scripted }
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - name: Keep the files' line ends
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - name: Install NASM, for aws-lc
        if: runner.os == 'Windows'
        run: |
          choco install nasm --yes --no-progress
          echo 'C:\Program Files\NASM' >>"$GITHUB_PATH"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --workspace --all-features --no-fail-fast
      - name: Try the wheel and the jar
        env:
          BIGQUERY_ADBC_LIBRARY: ${{ github.workspace }}/target/debug/${{ matrix.library }}
          SERVER: target/debug/examples/${{ matrix.server }}
        run: |
          scripts/jar --debug
          python -m pip install ./adapters/adbc/python
          python tests/release/smoke.py "$SERVER" target/debug/bigquery-jdbc.jar
