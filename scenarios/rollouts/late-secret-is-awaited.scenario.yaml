version: 1
name: late-secret-is-awaited
about: Pods that need a Secret which another controller makes later start when it comes, and that is no failure.
level: optional
tags: [rollouts]
strategies: [server-side]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec: {template: {spec: {containers: [{name: server, image: "images.example/shop:1", envFrom: [{secretRef: {name: synced}}]}]}}}
  - edit: {after: 40s, manager: secret-sync, create: {apiVersion: v1, kind: Secret, metadata: {name: synced}}}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready, elapsed: {min: 40s}}
