version: 1
name: ready-condition-is-awaited
about: A custom resource is ready when its Ready condition says so.
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - status:
      of: Cache/carts
      script:
        - {truth: progressing, observed: true, status: {conditions: [{type: Ready, status: "False", reason: Warming}]}}
        - {after: 40s, truth: ready, observed: true, status: {conditions: [{type: Ready, status: "True", reason: Warm}]}}
  - wait: {objects: [Cache/carts]}
    expect: {verdict: ready}
