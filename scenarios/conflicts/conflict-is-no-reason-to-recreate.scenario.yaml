version: 1
name: conflict-is-no-reason-to-recreate
about: Permission to recreate is for immutable fields, and not a way around a conflict.
tags: [conflicts]
strategies: [server-side]
needs: [conflicts]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {colour: pink}}}
  - apply: {files: [../manifests/settings.yaml], onImmutable: recreate}
    expect:
      error: {class: conflict}
      objects:
        ConfigMap/settings: {cel: [object.metadata.uid == before.metadata.uid]}
