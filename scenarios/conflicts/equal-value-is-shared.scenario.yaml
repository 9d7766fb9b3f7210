version: 1
name: equal-value-is-shared
about: "Asking for the value that another manager holds is no conflict: both then own it."
tags: [conflicts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {depth: "3"}}}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {depth: "3", size: small}}}
    expect:
      objects:
        ConfigMap/settings: {owners: {.data.depth: [subject, tuner]}}
