version: 1
name: paused-rollout-ends-the-wait
about: A paused Deployment will not move by itself, so the wait ends at once and says so.
level: optional
tags: [rollouts]
incidents:
  - https://github.com/helm/helm/pull/5789
strategies: [server-side]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {paused: true, template: {metadata: {labels: {release: "2"}}}}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: failed, reason: paused, elapsed: {max: 5s}}
