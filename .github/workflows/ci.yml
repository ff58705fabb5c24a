name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # cargo installs from a clone of this checkout
      - uses: actions/setup-go@v5
        with:
          go-version-file: spec-tests/go-peer/go.mod
          cache-dependency-path: spec-tests/go-peer/go.sum
      - name: Let tests make loopback-only network namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup update stable
      - run: .ci/run
