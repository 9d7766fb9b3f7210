version: 1
name: dry-run-stores-nothing
about: A dry run says what would happen, and none of it does.
tags: [dry-runs]
incidents:
  - https://github.com/kubernetes-sigs/controller-runtime/issues/3365
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml, ../manifests/flags.yaml]
      dryRun: true
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      outcomes: {ConfigMap/settings: configured, ConfigMap/flags: created}
      objects:
        ConfigMap/settings: {match: {data: {colour: blue}}}
        ConfigMap/flags: {exists: false}
