version: 1
name: webhook-denial-is-no-reason-to-recreate
about: A webhook that denies a manifest with a 422 would deny it in a new object too, so the old object stays.
tags: [faults, webhooks]
incidents:
  - https://github.com/stefanprodan/timoni/issues/209
  - https://github.com/fluxcd/kustomize-controller/issues/734
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - webhook:
      name: tags.example.com
      kinds: [Deployment]
      when: object.spec.template.spec.containers.exists(c, c.image.endsWith(":latest"))
      deny: an image needs a tag that is immutable
      status: 422
  - apply:
      files: [../manifests/shop.yaml]
      onImmutable: recreate
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: "images.example/shop:latest"}]}}}}
    expect:
      error: {class: invalid}
      objects:
        Deployment/shop: {cel: [object.metadata.uid == before.metadata.uid]}
