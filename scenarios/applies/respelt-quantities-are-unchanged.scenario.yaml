version: 1
name: respelt-quantities-are-unchanged
about: The server writes 0.5 as 500m, which is no change to the manifest that says 0.5.
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/116135
strategies: [client-side, server-side, reconcile]
steps:
  - apply: &loose
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec:
            template:
              spec:
                containers:
                  - name: server
                    image: images.example/shop:1
                    resources: {requests: {cpu: "0.5", memory: 1024Mi}}
  - apply: *loose
    expect:
      outcomes: {Deployment/shop: unchanged}
      objects:
        Deployment/shop:
          match: {spec: {template: {spec: {containers: [{name: server, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}}
