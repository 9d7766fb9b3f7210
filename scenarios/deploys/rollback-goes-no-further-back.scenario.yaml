version: 1
name: rollback-goes-no-further-back
about: When a release fails without changing a Deployment, undoing its last rollout would bring back the release before the last good one.
tags: [deploys]
needs: [apply-waits, rolls-back]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - apply:
      files: [../manifests/release.yaml]
      overlay: &second
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
  - pods: {of: Deployment/mailer, stuck: ImagePullBackOff}
  - apply: {files: [../manifests/release.yaml, ../manifests/workers.yaml], overlay: *second}
    expect:
      error: {}
      objects:
        Deployment/shop: {match: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}, status: {updatedReplicas: 2, availableReplicas: 2}}}
