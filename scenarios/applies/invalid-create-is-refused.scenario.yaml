version: 1
name: invalid-create-is-refused
about: A manifest that the server refuses is an error, and stores nothing. A value that it lacks is not made up.
tags: [applies]
strategies: [client-side, server-side, replace, force-replace, reconcile]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: -1}}}
    expect:
      outcomes: {Deployment/shop: failed}
      error: {class: invalid, fields: [.spec.replicas]}
      objects:
        Deployment/shop: {exists: false}
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: no-image}
          spec: {containers: [{name: app}]}
    expect:
      error: {class: invalid}
      objects:
        Pod/no-image: {exists: false}
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: no-config-map}
          spec: {containers: [{name: app, image: "app:1", envFrom: [{configMapRef: {optional: true}}]}]}
    expect:
      error: {class: invalid}
      objects:
        Pod/no-config-map: {exists: false}
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: no-secret}
          spec: {containers: [{name: app, image: "app:1", envFrom: [{secretRef: {optional: true}}]}]}
    expect:
      error: {class: invalid}
      objects:
        Pod/no-secret: {exists: false}
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: no-command}
          spec: {containers: [{name: app, image: "app:1", livenessProbe: {exec: {}}}]}
    expect:
      error: {class: invalid}
      objects:
        Pod/no-command: {exists: false}
