version: 1
name: killed-wait-is-taken-up
about: A deploy that is killed while it waits finds nothing to change on its second run, and must wait all the same.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Deployment/shop, readyAfter: 20s}
  - fault: {verb: watch, kill: true, optional: true}
  - apply:
      files: [../manifests/release.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      objects:
        Deployment/shop: {match: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}, status: {updatedReplicas: 2, availableReplicas: 2}}}
