version: 1
name: stale-status-is-not-trusted
about: Just after an update the status still says ready, of the old pods.
tags: [rollouts]
incidents:
  - https://github.com/helm/helm/issues/10859
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - pods: {of: Deployment/shop, readyAfter: 20s, controllerLag: 15s}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
