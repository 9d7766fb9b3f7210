version: 1
name: shared-field-outlives-one-owner
about: A field with two owners stays when one of them drops it.
tags: [conflicts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit:
      manager: tuner
      apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {size: large}}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {size: null}}}
    expect:
      objects:
        ConfigMap/settings: {match: {data: {size: large}}}
