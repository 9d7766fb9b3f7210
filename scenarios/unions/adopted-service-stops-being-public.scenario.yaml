version: 1
name: adopted-service-stops-being-public
about: When a Service drops its type, the defaults that only that type allows go too, whoever created it.
level: optional
tags: [unions]
needs: [adopt]
strategies: [client-side]
steps:
  - edit:
      manager: founder
      create: {apiVersion: v1, kind: Service, metadata: {name: front}, spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}}
  - apply: {files: [../manifests/front.yaml], overlay: {Service/front: {spec: {type: LoadBalancer}}}}
  - apply: {files: [../manifests/front.yaml]}
    expect:
      objects:
        Service/front: {match: {spec: {type: ClusterIP}}, absent: [.spec.externalTrafficPolicy, .spec.allocateLoadBalancerNodePorts]}
