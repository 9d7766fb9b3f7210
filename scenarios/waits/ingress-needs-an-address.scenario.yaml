version: 1
name: ingress-needs-an-address
about: An Ingress takes no traffic until its load balancer has an address.
level: optional
tags: [waits]
incidents:
  - https://github.com/helm/helm/issues/5256
needs: [wait-any-kind]
strategies: [server-side]
steps:
  - pods: {of: Ingress/front, readyAfter: 90s}
  - apply:
      objects:
        - apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: front}
          spec: {defaultBackend: {service: {name: front, port: {name: web}}}}
  - wait: {objects: [Ingress/front]}
    expect: {verdict: ready}
