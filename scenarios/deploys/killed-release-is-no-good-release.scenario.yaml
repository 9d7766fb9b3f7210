version: 1
name: killed-release-is-no-good-release
about: What a killed deploy left behind is not the release to go back to, as a snapshot at the start of the second run would have it.
level: optional
tags: [deploys]
needs: [apply-waits, rolls-back]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Deployment/shop, stuck: CrashLoopBackOff}
  - fault: {verb: write, object: Deployment/shop, kill: true}
  - apply:
      files: [../manifests/release.yaml]
      overlay:
        ConfigMap/settings: {data: {colour: green}}
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      error: {}
      objects:
        ConfigMap/settings: {match: {data: {colour: blue}}}
