version: 1
name: dry-run-meets-its-conflict-on-a-retry
about: A dry run that retries after a transient error still fails on the conflict behind it.
level: optional
tags: [faults]
strategies: [server-side]
needs: [conflicts, retry]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {manager: tuner, object: ConfigMap/settings, patch: {data: {colour: pink}}}
  - fault: {verb: write, object: ConfigMap/settings, dryRuns: true, status: 500}
  - apply: {files: [../manifests/settings.yaml], dryRun: true}
    expect:
      error: {class: conflict, conflicts: [{field: .data.colour, manager: tuner}]}
