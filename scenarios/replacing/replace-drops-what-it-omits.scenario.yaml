version: 1
name: replace-drops-what-it-omits
about: A replace stores the manifest and nothing else, under the same UID.
tags: [replacing]
strategies: [replace]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {depth: "3"}}}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: configured}
      objects:
        ConfigMap/settings: {absent: [.data.depth]}
