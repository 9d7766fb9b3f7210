version: 1
name: new-image-never-drops-the-scaled-pods
about: A new image must not send a scaled Deployment back to the manifest's replicas, not even for a moment.
tags: [rollouts]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/25238
needs: [adopt]
steps:
  - setup:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: null, strategy: {rollingUpdate: {maxUnavailable: 0}}}}}
      clientSide: true
  - edit: {object: Deployment/shop, manager: autoscaler, subresource: scale, patch: {spec: {replicas: 4}}}
  - pods: {of: Deployment/shop, image: "images.example/shop:2", readyAfter: 10s}
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {replicas: null, strategy: {rollingUpdate: {maxUnavailable: 0}}}}}
      strategicOverlay: {Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: "images.example/shop:2"}]}}}}}
      force: true
    expect:
      always: &serving
        selected: [{kind: Pod, selector: app=shop, ready: true, min: 4}]
  - wait: {applied: true}
    expect:
      always: *serving
      selected:
        - {kind: Pod, selector: app=shop, count: 4, each: {match: {spec: {containers: [{name: server, image: "images.example/shop:2"}]}}}}
