version: 1
name: dry-run-meets-conflicts
about: A dry run meets the same conflicts as the real apply.
tags: [dry-runs]
strategies: [server-side]
needs: [conflicts]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {colour: pink}}}
  - apply: {files: [../manifests/settings.yaml], dryRun: true}
    expect:
      error: {class: conflict, conflicts: [{field: .data.colour, manager: tuner}]}
