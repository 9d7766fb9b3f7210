version: 1
name: write-in-between-survives
about: A key that someone adds between the subject's read and its write is not lost.
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - fault:
      verb: write
      object: ConfigMap/settings
      before: [{object: ConfigMap/settings, manager: tuner, patch: {data: {depth: "3"}}}]
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      objects:
        ConfigMap/settings: {match: {data: {colour: green, depth: "3"}}}
