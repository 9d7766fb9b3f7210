version: 1
name: slow-release-is-awaited
about: A rollout of 100 seconds succeeds, and not before its last pod is ready, though the old pods keep the Deployment Available.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Deployment/shop, readyAfter: 50s}
  - apply: &second
      files: [../manifests/release.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      objects:
        Deployment/shop: {match: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}, status: {updatedReplicas: 2, availableReplicas: 2}}}
  - name: the same release again succeeds
    apply: *second
