version: 1
name: lone-pod-that-cannot-start
about: A new Deployment that may have its one pod unavailable counts as Available at once, though its image does not exist.
tags: [rollouts]
incidents:
  - https://github.com/fluxcd/helm-controller/issues/81
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, stuck: ImagePullBackOff}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: 1, strategy: {rollingUpdate: {maxUnavailable: 1}}}}}
    expect:
      objects: {Deployment/shop: {match: {status: {conditions: [{type: Available, status: "True"}]}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: [failed, timeout]}
