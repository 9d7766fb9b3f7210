version: 1
name: repair-takes-no-field-unasked
about: Clearing the way for the manifest's probe costs another manager its own, which takes force.
level: optional
tags: [conflicts]
needs: [conflicts]
strategies: [server-side]
steps:
  - apply: &release
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1, livenessProbe: {httpGet: {port: 8080}}}]}}}}
  - edit:
      object: Deployment/shop
      manager: load-test
      patch: {spec: {template: {spec: {containers: [{name: server, livenessProbe: {httpGet: null, tcpSocket: {port: 8080}}}]}}}}
  - apply: *release
    expect:
      error: {}
      objects:
        Deployment/shop: {owners: {'.spec.template.spec.containers[name="server"].livenessProbe.tcpSocket.port': [load-test]}}
