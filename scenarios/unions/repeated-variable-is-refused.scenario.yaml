version: 1
name: repeated-variable-is-refused
about: Two variables of one name are refused before they can confuse a later merge.
level: optional
tags: [unions]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/86163
strategies: [client-side, server-side]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec:
            template:
              spec:
                containers:
                  - {name: server, image: images.example/shop:1, env: [{name: MODE, value: a}, {name: MODE, value: b}]}
    expect:
      error: {class: invalid}
