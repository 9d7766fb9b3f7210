version: 1
name: missing-object-is-not-ready
about: An object with no readiness of its own must at least exist.
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {delete: ConfigMap/settings}
  - wait: {objects: [ConfigMap/settings], timeout: 30s}
    expect: {verdict: [failed, timeout]}
