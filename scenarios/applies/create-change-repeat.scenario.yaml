version: 1
name: create-change-repeat
about: An object is created, left alone while its manifest is the same, and changed when that changes.
tags: [applies]
strategies: [client-side, server-side, replace, force-replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
      objects:
        ConfigMap/settings: {match: {data: {colour: blue, size: large}}}
  - name: a new value
    apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      objects:
        ConfigMap/settings: {match: {data: {colour: green, size: large}}}
