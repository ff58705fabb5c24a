name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # cargo installs from a clone of this checkout
      - uses: ./.github/actions/set-up
      - uses: actions/setup-go@v5
        with:
          go-version-file: spec-tests/go-peer/go.mod
          cache-dependency-path: "**/go.sum"
      - uses: Swatinem/rust-cache@v2
        with:
          workspaces: |
            .
            fuzz
      - name: Keep the tools outside the folder that rust-cache prunes
        run: echo "UTILITY_HOST_TOOLS=$RUNNER_TEMP/tools" >>"$GITHUB_ENV"
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/tools
          key: tools-${{ hashFiles('.ci/run', '.ci/tools', '.ci/agents/*') }}
      - run: .ci/run
      - run: .ci/run mutants

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run test
      - name: The Action, as a workflow uses it
        uses: ./
        with:
          executable: target/debug/utility-host
          driver: target/debug/utility-host audit driver
