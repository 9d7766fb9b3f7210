version: 1
name: rule-judges-a-custom-resource
about: A kind with no conditions is judged by the rule that the wait gives for it.
level: optional
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - status:
      of: Cache/carts
      script:
        - {truth: progressing, status: {phase: Warming}}
        - {after: 40s, truth: failed, status: {phase: Broken}}
  - wait:
      objects: [Cache/carts]
      rules: {Cache: {ready: self.status.phase == 'Warm', failed: self.status.phase == 'Broken'}}
    expect: {verdict: failed}
