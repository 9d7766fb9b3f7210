version: 1
name: injected-sidecar-survives
about: A container and a volume that someone injected outlive a new image.
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit:
      object: Deployment/shop
      manager: mesh
      patch:
        spec:
          template:
            spec:
              containers: [{name: proxy, image: images.example/proxy:7}]
              volumes: [{name: proxy-certs, emptyDir: {}}]
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
    expect:
      objects:
        Deployment/shop:
          match:
            spec:
              template:
                spec:
                  containers: [{name: server, image: images.example/shop:2}, {name: proxy}]
                  volumes: [{name: proxy-certs, emptyDir: {}}]
