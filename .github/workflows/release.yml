name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  binary:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      TARGET: x86_64-unknown-linux-gnu
      RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@stable
      - name: Build a static binary
        run: cargo build --release --locked --target "$TARGET"
      - name: Run a campaign with it, and pack it
        run: |
          mkdir -p dist/inquest/completions
          cp "target/$TARGET/release/inquest" LICENSE-* README.md dist/inquest
          cd dist
          file inquest/inquest | grep -E 'static(ally|-pie) linked'
          inquest/inquest init study
          inquest/inquest run study/inquest.toml --output study/run --expect supported
          inquest/inquest verify study/run
          inquest/inquest man inquest/man1
          for shell in bash zsh fish; do inquest/inquest completions "$shell" > "inquest/completions/inquest.$shell"; done
          tar czf "inquest-$TARGET.tar.gz" inquest
          sha256sum "inquest-$TARGET.tar.gz" > SHA256SUMS
      - name: Publish it
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --generate-notes "dist/inquest-$TARGET.tar.gz" dist/SHA256SUMS
