name: Set up
description: Install the Rust version that Cargo.toml promises, and prepare the runner for the tests

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml).0
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        echo "RUSTUP_TOOLCHAIN=$version" >>"$GITHUB_ENV"
    - name: Let tests make loopback-only network namespaces
      if: runner.os == 'Linux'
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
