version: 1
name: service-selector-loses-a-key
about: A selector key that stayed behind would keep traffic on the old pods.
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/front.yaml]
      overlay: {Service/front: {spec: {selector: {track: canary}}}}
  - apply: {files: [../manifests/front.yaml]}
    expect:
      objects:
        Service/front: {absent: [.spec.selector.track]}
