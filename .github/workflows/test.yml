# NOT YET RUN. actionlint accepts this file, but GitHub has never run it, and no Mac has run any of greenrail.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  # The first answer on a pull request. It installs nothing but Rust, as a new contributor would.
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: cargo xtask check

  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
          --target aarch64-apple-darwin
      # As root, since some tests make network namespaces and switch users. Ubuntu restricts user namespaces by default.
      - run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo --preserve-env env "PATH=$PATH" cargo xtask test

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      # `cargo xtask test` installs these formulas, which Homebrew keeps off PATH. The runner's Chrome serves as Chromium.
      - run: |
          for folder in postgresql@17/bin gnu-sed/libexec/gnubin util-linux/bin; do
            echo "$(brew --prefix)/opt/$folder" >>"$GITHUB_PATH"
          done
          chromium="$(brew --prefix)/bin/chromium"
          cat >"$chromium" <<'EOF'
          #!/bin/sh
          exec "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "$@"
          EOF
          chmod +x "$chromium"
      - run: cargo xtask test
