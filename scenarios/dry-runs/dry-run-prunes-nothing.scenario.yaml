version: 1
name: dry-run-prunes-nothing
about: A dry run leaves what the real apply would prune.
tags: [dry-runs]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - apply: {files: [../manifests/settings.yaml], prune: true, dryRun: true}
    expect:
      objects:
        ConfigMap/flags: {exists: true}
