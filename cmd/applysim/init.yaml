# Each step has one verb, and may say what it expects. Change a value to see a failure.
version: 1
name: first
about: A release changes the image, and leaves the autoscaler's replicas alone.
steps:
  - name: first release
    apply:
      # Or name your own manifests, as in files: [web.yaml].
      objects:
        - &web
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec:
                containers: [{name: app, image: "registry.example/web:1"}]
    expect:
      outcomes: {Deployment/web: created}

  - name: the autoscaler scales up
    edit: {object: Deployment/web, manager: autoscaler, patch: {spec: {replicas: 5}}}

  - name: second release
    apply:
      objects: [*web]
      overlay:
        Deployment/web: {spec: {template: {spec: {containers: [{name: app, image: "registry.example/web:2"}]}}}}
    expect:
      outcomes: {Deployment/web: configured}
      objects:
        Deployment/web:
          match: {spec: {replicas: 5}}
          owners: {.spec.replicas: [autoscaler]}

  - name: it rolls out
    wait: {objects: [Deployment/web]}
    expect: {verdict: ready}
