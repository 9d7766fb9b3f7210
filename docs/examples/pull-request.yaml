# Copy to .github/workflows/upgrade.yaml. It checks the chart in a pull request against the one
# that it would replace, keeps one comment up to date, and fails unless the upgrade is safe to merge.
name: upgrade
on:
  pull_request:
    paths: [deploy/**]
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          path: new
      - uses: actions/checkout@v5
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
      - uses: azure/setup-helm@v4 # Give it the version that you deploy with.
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go install github.com/applysim/applysim/cmd/applysim@latest
      - id: check
        run: >-
          applysim upgrade old/deploy/chart new/deploy/chart --release shop --namespace shop
          --old-values old/deploy/production.yaml --values new/deploy/production.yaml
          --report markdown=comment.md
      - id: summary
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        run: cat comment.md >> "$GITHUB_STEP_SUMMARY"
      # The token of a pull request from a fork cannot comment.
      - id: comment
        if: ${{ !cancelled() && hashFiles('comment.md') != '' && !github.event.pull_request.head.repo.fork }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file comment.md
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
