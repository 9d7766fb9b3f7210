version: 1
name: port-moves-after-a-failed-install
about: An install that fails on a taken node port may have stored its Deployment, whose named port the next try must move and not repeat.
level: optional
tags: [unions]
incidents:
  - https://github.com/helm/helm/issues/11606
steps:
  - edit:
      manager: neighbour
      create: {apiVersion: v1, kind: Service, metadata: {name: taken}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30222}]}}
  - apply:
      files: [../manifests/shop.yaml, ../manifests/front.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1, ports: [{name: http, containerPort: 30222}]}]}}}}
        Service/front: {spec: {type: NodePort, ports: [{name: web, port: 80, protocol: TCP, nodePort: 30222}]}}
    expect:
      error: {class: invalid, fields: [".spec.ports[0].nodePort"]}
  - apply:
      files: [../manifests/shop.yaml, ../manifests/front.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1, ports: [{name: http, containerPort: 30223}]}]}}}}
        Service/front: {spec: {type: NodePort, ports: [{name: web, port: 80, protocol: TCP, nodePort: 30223}]}}
    expect:
      objects:
        Deployment/shop: {cel: ["object.spec.template.spec.containers[0].ports.map(p, p.containerPort) == [30223]"]}
