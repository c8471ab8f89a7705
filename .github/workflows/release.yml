# NOT YET RUN. actionlint accepts this file, but GitHub has never run it, and greenrail has never been built on macOS.
# A tag makes a draft release, which a person has to publish.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        # Each builds for its own platform, since the binary is run to write its manual and completions.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo xtask dist
      - run: cargo xtask install-check
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: target/dist/
          if-no-files-found: error

  # This compiles xtask and its libraries, so it is kept apart from the job that may write to the repository.
  installers:
    needs: archive
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v7
        with:
          path: target/dist
          merge-multiple: true
      - run: cargo xtask installers "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v6
        with:
          name: installers
          path: |
            target/dist/install.sh
            target/dist/greenrail.rb
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: installers
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      # The patterns match nothing, and so fail, if the tag is not the crates' version.
      - run: |
          shasum -a 256 -c greenrail-"${GITHUB_REF_NAME#v}"-*.sha256
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes \
            greenrail-"${GITHUB_REF_NAME#v}"-* install.sh greenrail.rb
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
