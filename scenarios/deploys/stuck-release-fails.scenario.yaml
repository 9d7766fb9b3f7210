version: 1
name: stuck-release-fails
about: A release whose pods never start must end, and end in failure.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Deployment/shop, stuck: ImagePullBackOff}
  - apply:
      files: [../manifests/release.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      error: {}
