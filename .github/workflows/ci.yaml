name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  CARGO_PROFILE_DEV_DEBUG: "0"

jobs:
  # Not `make conformance`: its data is not in the repository.
  test:
    strategy:
      fail-fast: false
      matrix:
        # The oldest supported Rust, and the one in the Dockerfile.
        rust: ["1.95", "1.98.1"]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: hack/cluster-api/go.mod
          cache: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/capz
            ~/.cache/go-build
          key: tools-${{ hashFiles('hack/versions.env', 'hack/tools.sh', 'hack/go.sh') }}
      - name: Install Rust
        run: |
          rustup toolchain install ${{ matrix.rust }} --profile minimal --component clippy,rustfmt
          rustup default ${{ matrix.rust }}
      - name: Allow the user namespaces that confine the simulator's run commands
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo fetch --locked
      - run: make lint
        if: matrix.rust == '1.95'
      - run: make test

  # Each image is built on its own architecture, because the build would take hours under emulation.
  image:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      TAG: ${{ github.ref_name }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Name the image
        run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - name: Build the image, and run it as the Deployment does
        run: |
          docker build --tag "$IMAGE:$TAG" .
          docker run --rm --read-only --cap-drop ALL --network none "$IMAGE:$TAG" crds | grep -c '^kind: Custom'
      - name: Push the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE:$TAG"

  publish:
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Name the image
        run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - name: Write the repository and the chart
        run: |
          make release
          if [[ ! -d target/dist/infrastructure-azure/$TAG ]]; then
            echo "::error::The tag $TAG is not the version in Cargo.toml."
            exit 1
          fi
          helm package target/dist/chart --destination target/dist
      - name: Publish
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$TAG" "$IMAGE:$TAG-amd64" "$IMAGE:$TAG-arm64"
          gh release create "$TAG" --verify-tag --generate-notes \
            "target/dist/infrastructure-azure/$TAG"/* target/dist/capz-*.tgz
