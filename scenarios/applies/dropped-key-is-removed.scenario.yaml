version: 1
name: dropped-key-is-removed
about: A key that leaves the manifest leaves the object.
tags: [applies]
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {size: null}}}
    expect:
      outcomes: {ConfigMap/settings: configured}
      objects:
        ConfigMap/settings: {absent: [.data.size], match: {data: {colour: blue}}}
