version: 1
name: replace-keeps-the-baseline
about: After a replace, a client-side apply can still remove what the replace stored.
level: optional
tags: [replacing]
strategies: [client-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml]
      strategy: replace
      overlay: {ConfigMap/settings: {data: {shape: round}}}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      objects:
        ConfigMap/settings: {absent: [.data.shape]}
