version: 1
name: recreate-strategy-is-awaited
about: Between the old pods and the new there are none, which is not ready.
tags: [rollouts]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, terminateAfter: 10s}
  - apply: {files: [../manifests/shop.yaml], overlay: {Deployment/shop: {spec: {strategy: {type: Recreate}}}}}
  - pods: {of: Deployment/shop, readyAfter: 20s}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {strategy: {type: Recreate}, template: {metadata: {labels: {release: "2"}}}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
