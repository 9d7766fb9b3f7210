version: 1
name: edited-port-is-healed
about: A port that was edited by hand is another list item under the same name, and a forced apply must remove it.
level: optional
tags: [conflicts]
incidents:
  - https://github.com/argoproj/argo-cd/issues/25474
strategies: [server-side]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - edit:
      object: Service/front
      manager: kubectl-edit
      patch: {spec: {ports: [{$patch: replace}, {name: web, port: 8080, protocol: TCP}]}}
  - apply: {files: [../manifests/front.yaml], force: true}
    expect:
      objects:
        Service/front: {cel: ["object.spec.ports.map(p, p.port) == [80]"]}
