version: 1
name: force-replace-checks-before-deleting
about: A forced replace with an invalid manifest keeps the original.
tags: [replacing]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/58984
strategies: [force-replace]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {not a key: x}}}
    expect:
      error: {class: invalid}
      objects:
        ConfigMap/settings: {cel: [object.metadata.uid == before.metadata.uid]}
