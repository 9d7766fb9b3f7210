version: 1
name: claim-is-ready-when-bound
about: A claim is ready once it has a volume.
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - pods: {of: PersistentVolumeClaim/uploads, readyAfter: 15s}
  - apply: {files: [../manifests/uploads.yaml]}
  - wait: {objects: [PersistentVolumeClaim/uploads]}
    expect: {verdict: ready}
