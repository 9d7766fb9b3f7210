version: 1
name: ready-beside-a-failure-is-not-ready
about: The Ready condition can describe what is running, while another condition says that the change was not made.
level: optional
tags: [waits]
incidents:
  - https://github.com/crossplane/docs/issues/838
  - https://github.com/crossplane/crossplane/issues/6569
needs: [wait-any-kind]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - status:
      of: Cache/carts
      script:
        - truth: failed
          status:
            conditions:
              - {type: Ready, status: "True", reason: Available}
              - {type: Synced, status: "False", reason: ReconcileError, message: the provider refused the new size}
  - wait: {objects: [Cache/carts], timeout: 1m}
    expect: {verdict: [failed, timeout]}
