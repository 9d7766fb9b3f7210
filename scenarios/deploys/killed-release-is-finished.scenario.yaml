version: 1
name: killed-release-is-finished
about: A deploy that is killed half way, and run again, must finish the work and wait for it.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Deployment/shop, readyAfter: 20s}
  - fault: {verb: write, object: Deployment/shop, kill: true}
  - apply:
      files: [../manifests/release.yaml]
      overlay:
        ConfigMap/settings: {data: {colour: green}}
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      objects:
        Deployment/shop: {match: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}, status: {updatedReplicas: 2, availableReplicas: 2}}}
