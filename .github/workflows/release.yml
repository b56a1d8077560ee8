name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the tag against the version
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has version $version"
            exit 1
          fi

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  build:
    needs: version
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, system: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, system: ubuntu-24.04 }
          - { target: x86_64-pc-windows-gnu, system: ubuntu-24.04 }
          - { target: aarch64-apple-darwin, system: macos-15 }
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - if: contains(matrix.target, 'linux')
        run: python -m pip install cargo-zigbuild==0.24.1 ziglang==0.17.1
      - if: contains(matrix.target, 'windows')
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends gcc-mingw-w64-x86-64-win32 nasm
      - run: scripts/release "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/${{ matrix.target }}
          if-no-files-found: error

  join:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v5
        with:
          pattern: "*-*-*"
          path: dist
      - run: scripts/release --join
      # Ubuntu's Wine is older than the check needs.
      - name: Try the files for Linux
        env:
          QEMU_LD_PREFIX: /usr/aarch64-linux-gnu
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends libc6-arm64-cross qemu-user unixodbc
          scripts/check-release linux qemu
      - name: Put the files side by side, as a release has them
        run: |
          mkdir files
          while read -r _ file; do cp "dist/$file" files; done <dist/SHA256SUMS
          sed 's|  .*/|  |' dist/SHA256SUMS >files/SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: files
          path: files
          if-no-files-found: error

  # The one job that may write runs none of the project's code.
  publish:
    needs: [test, join]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: files
      - run: sha256sum --check SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          notes="$GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md"
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See the [changelog]($notes)." ./*
