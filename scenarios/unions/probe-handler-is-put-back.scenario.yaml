version: 1
name: probe-handler-is-put-back
about: After someone swaps a probe's handler, the manifest's own replaces it instead of joining it.
level: optional
tags: [unions]
incidents:
  - https://github.com/mozilla/kitsune/issues/3126
strategies: [client-side, server-side]
steps:
  - apply: &release
      files: [../manifests/shop.yaml]
      force: true
      overlay:
        Deployment/shop:
          spec:
            template:
              spec:
                containers:
                  - {name: server, image: images.example/shop:1, livenessProbe: {httpGet: {path: /alive, port: 8080}}}
  - edit:
      object: Deployment/shop
      manager: load-test
      patch: {spec: {template: {spec: {containers: [{name: server, livenessProbe: {httpGet: null, tcpSocket: {port: 8080}}}]}}}}
  - apply: *release
    expect:
      objects:
        Deployment/shop: {absent: ['.spec.template.spec.containers[name="server"].livenessProbe.tcpSocket']}
