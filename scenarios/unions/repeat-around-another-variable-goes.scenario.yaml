version: 1
name: repeat-around-another-variable-goes
about: Dropping the later of two variables of one name leaves the earlier, with its own value and in its own place.
level: optional
tags: [unions]
incidents:
  - https://github.com/helm/helm/issues/12643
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
              {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"shop","namespace":"default"},"spec":{"template":{"spec":{"containers":
              [{"name":"server","env":[{"name":"ONE","value":"first"},{"name":"TWO","value":"second"},{"name":"ONE","value":"third"}]}]}}}}
        spec:
          selector: {matchLabels: {app: shop}}
          template:
            metadata: {labels: {app: shop}}
            spec:
              containers:
                - {name: server, image: images.example/shop:1, env: [{name: ONE, value: first}, {name: TWO, value: second}, {name: ONE, value: third}]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1,
          env: [{name: ONE, value: first}, {name: TWO, value: second}]}]}}}}
    expect:
      objects:
        Deployment/shop: {cel: ["object.spec.template.spec.containers[0].env.map(e, e.name + '=' + e.value) == ['ONE=first', 'TWO=second']"]}
