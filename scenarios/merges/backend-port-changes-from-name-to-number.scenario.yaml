version: 1
name: backend-port-changes-from-name-to-number
about: A backend's port has a name or a number, and the desired one takes the place of the one that someone else set.
level: optional
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      desired: &door
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: door}
        spec: {defaultBackend: {service: {name: front, port: {number: 80}}}}
      live:
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: door}
        spec: {defaultBackend: {service: {name: front, port: {name: web}}}}
    expect:
      result: *door
