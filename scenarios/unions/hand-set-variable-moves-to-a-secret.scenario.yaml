version: 1
name: hand-set-variable-moves-to-a-secret
about: A variable that someone set by hand cannot keep its value once the manifest gives it a source.
level: optional
tags: [unions]
incidents:
  - https://github.com/helm/helm/issues/8994
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit:
      object: Deployment/shop
      manager: kubectl-edit
      patch: {spec: {template: {spec: {containers: [{name: server, env: [{name: USER, value: by-hand}]}]}}}}
  - apply:
      files: [../manifests/login.yaml, ../manifests/shop.yaml]
      force: true
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1,
          env: [{name: USER, valueFrom: {secretKeyRef: {name: login, key: user}}}]}]}}}}
    expect:
      objects:
        Deployment/shop: {absent: ['.spec.template.spec.containers[name="server"].env[name="USER"].value']}
