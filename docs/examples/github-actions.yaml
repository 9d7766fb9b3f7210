# Copy to .github/workflows/conformance.yaml. It shares the catalogue among four
# runners, then merges their reports, which fails if any shard is missing.
name: conformance
on: [pull_request]
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go install github.com/applysim/applysim/cmd/applysim@latest
      # Status 1 is for the merged report to judge; a shard may hold nothing but known failures.
      - run: >-
          applysim run --subject ci/deployer.subject.yaml
          --shard ${{ matrix.shard }}/4 --report json=shard-${{ matrix.shard }}.json
          || test $? -eq 1
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
  gate:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go install github.com/applysim/applysim/cmd/applysim@latest
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          merge-multiple: true
      - run: >-
          applysim report shard-*.json --baseline ci/baseline.json
          --report markdown="$GITHUB_STEP_SUMMARY" --report html=conformance.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: conformance
          path: conformance.html
