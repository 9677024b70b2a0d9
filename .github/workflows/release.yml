# A tag such as v0.2.0 makes a draft release. The secret PIWIT_SIGNING_KEY holds the signing key's file.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    # The image is built from Debian's archive, and the packages need no newer C library than this one's.
    container:
      image: rust:1-bookworm
      options: --privileged
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the tag
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Build
        env:
          KEY: ${{ secrets.PIWIT_SIGNING_KEY }}
        run: |
          export PIWIT_SIGNING_KEY=$RUNNER_TEMP/signing.pem
          printenv KEY | install -m 600 /dev/stdin "$PIWIT_SIGNING_KEY"
          unset KEY
          scripts/release --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Upload
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          apt-get install -y -qq gh
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --notes "" target/release-files/*
