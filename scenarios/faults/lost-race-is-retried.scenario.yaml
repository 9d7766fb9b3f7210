version: 1
name: lost-race-is-retried
about: An update that loses a race is tried again.
level: optional
tags: [faults]
strategies: [client-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - fault: {verb: write, object: ConfigMap/settings, status: 409, times: 2}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      outcomes: {ConfigMap/settings: configured}
