version: 1
name: image-is-held-by-key
about: A conflict inside a list names the item by its key.
tags: [conflicts]
strategies: [server-side]
needs: [conflicts]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit:
      object: Deployment/shop
      manager: image-updater
      patch: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:9}]}}}}
  - apply: {files: [../manifests/shop.yaml]}
    expect:
      error:
        class: conflict
        conflicts: [{field: '.spec.template.spec.containers[name="server"].image', manager: image-updater}]
