version: 1
name: numbers-keep-their-digits
about: Integers that no float can hold, negative numbers and fractions are stored exactly, and so is a change of one.
tags: [round-trip]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/gadgets.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop:
          spec:
            paused: true
            progressDeadlineSeconds: 2147483646
            strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}
            template:
              spec:
                terminationGracePeriodSeconds: 9007199254740993
                securityContext: {runAsUser: 1000680001, fsGroup: 1000000, supplementalGroups: [16777217, 0, 65536]}
                tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: -1}]
                volumes: [{name: keys, secret: {secretName: keys, optional: true, defaultMode: 0400}}]
                containers:
                  - {name: server, image: images.example/shop:1, resources: {limits: {cpu: 1500m, memory: "9007199254740993", ephemeral-storage: 1500M}}}
      objects:
        - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: lowest}, value: -2147483648}
        - apiVersion: shop.example/v1
          kind: Gadget
          metadata: {name: numbers}
          spec:
            model: a
            serial: 9007199254740992
            port: "8080"
            grid: [[3, 1, 2, 1], [], [0], [3, 1, 2, 1]]
            values:
              integers: [9223372036854775807, -9223372036854775808, 9007199254740993, 4294967296, 2147483648, 10000000, -1, 0]
              fractions: [0.1, -2.5, 0.30000000000000004, 3.141592653589793, 0.0000001, 1.5e+300]
              mixed: [1, "1", true, "true", 0, false, "", {}, [], [{}], {a: {}}]
    expect:
      outcomes: {Deployment/shop: created, Gadget/numbers: created}
      objects:
        Gadget/numbers: {cel: ["string(object.spec.values.integers[2]) == '9007199254740993'"]}
  - name: changes that a float, or a loose comparison, would not see
    apply:
      objects:
        - {apiVersion: shop.example/v1, kind: Gadget, metadata: {name: numbers}, spec: {model: a, serial: 9007199254740993, port: 8080}}
    expect:
      outcomes: {Gadget/numbers: configured}
