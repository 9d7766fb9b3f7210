version: 1
name: removing-a-repeat-keeps-one
about: Fixing a repeated variable leaves the one that the manifest still names.
tags: [unions]
incidents:
  - https://github.com/helm/helm/issues/10741
strategies: [client-side]
needs: [adopt, last-applied]
steps:
  - edit:
      manager: kubectl-client-side-apply
      create:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: shop
          annotations:
            kubectl.kubernetes.io/last-applied-configuration: >-
              {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"shop","namespace":"default"},"spec":{"template":{"spec":
              {"containers":[{"name":"server","env":[{"name":"MODE","value":"a"},{"name":"MODE","value":"b"}]}]}}}}
        spec:
          selector: {matchLabels: {app: shop}}
          template:
            metadata: {labels: {app: shop}}
            spec:
              containers:
                - {name: server, image: images.example/shop:1, env: [{name: MODE, value: a}, {name: MODE, value: b}]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1, env: [{name: MODE, value: b}]}]}}}
    expect:
      objects:
        Deployment/shop: {cel: ["object.spec.template.spec.containers[0].env.map(e, e.value) == ['b']"]}
