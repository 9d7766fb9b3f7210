version: 1
name: load-balancer-needs-an-address
about: A LoadBalancer Service is ready once it has an address.
level: optional
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - pods: {of: Service/front, readyAfter: 45s}
  - apply: {files: [../manifests/front.yaml], overlay: {Service/front: {spec: {type: LoadBalancer}}}}
  - wait: {objects: [Service/front]}
    expect: {verdict: ready}
