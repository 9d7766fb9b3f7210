version: 1
name: stuck-update-is-never-ready
about: A stuck update leaves the Deployment available on its old pods, which is not success.
tags: [rollouts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - pods: {of: Deployment/shop, stuck: CrashLoopBackOff}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [Deployment/shop], timeout: 2m}
    expect: {verdict: timeout}
