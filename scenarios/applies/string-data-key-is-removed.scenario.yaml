version: 1
name: string-data-key-is-removed
about: A password that leaves stringData must leave the Secret.
tags: [applies]
incidents:
  - https://github.com/argoproj/argo-cd/issues/29109
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/login.yaml]}
  - apply:
      files: [../manifests/login.yaml]
      overlay: {Secret/login: {stringData: {password: null}}}
    expect:
      outcomes: {Secret/login: configured}
      objects:
        Secret/login: {absent: [.data.password]}
