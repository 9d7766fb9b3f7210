version: 1
name: new-on-delete-set-is-not-ready
about: An empty status has as many updated pods as pods, and none that are ready.
tags: [waits]
strategies: [server-side]
steps:
  - pods: {of: StatefulSet/ledger, stuck: ImagePullBackOff, controllerLag: 10s}
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {updateStrategy: {type: OnDelete}}}}}
  - wait: {objects: [StatefulSet/ledger], timeout: 1m}
    expect: {verdict: [failed, timeout]}
