version: 1
name: every-conflict-is-listed
about: One refusal names each disputed field with its manager, and stores none of the manifest.
tags: [conflicts]
strategies: [server-side]
needs: [conflicts]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: painter, patch: {data: {colour: pink}}}
  - edit: {object: ConfigMap/settings, manager: tailor, patch: {data: {size: small}}}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {shape: round}}}
    expect:
      error:
        class: conflict
        conflicts: [{field: .data.colour, manager: painter}, {field: .data.size, manager: tailor}]
      objects:
        ConfigMap/settings: {absent: [.data.shape]}
