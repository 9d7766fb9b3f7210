version: 1
name: similar-items-are-distinct
about: Items of a list that share a name, a key or a number, or are equal, are all stored.
tags: [round-trip]
steps:
  - apply:
      objects:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: resolver}
          spec:
            paused: true
            selector: {matchLabels: {app: resolver}}
            template:
              metadata: {labels: {app: resolver}}
              spec:
                tolerations:
                  - {key: pool, operator: Exists, effect: NoSchedule}
                  - {key: pool, operator: Exists, effect: NoExecute}
                  - {key: pool, operator: Exists, effect: NoSchedule}
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                        - matchExpressions: [{key: zone, operator: Exists}, {key: zone, operator: NotIn, values: [b, a, b]}]
                volumes: [{name: zones, configMap: {name: zones, items: [{key: main, path: b}, {key: main, path: a}]}}, {name: again, configMap: {name: zones}}]
                initContainers: [{name: prepare, image: images.example/resolver:1}]
                containers:
                  - name: server
                    image: images.example/resolver:1
                    command: [env, env, resolver]
                    args: [--zone, a, --zone, A, --zone, a]
                    ports: [{name: udp, containerPort: 53, protocol: UDP}, {name: tcp, containerPort: 53, protocol: TCP}]
                    env: [{name: zone, value: a}, {name: ZONE, value: a}]
                    envFrom: [{configMapRef: {name: zones}}, {secretRef: {name: zones}}, {configMapRef: {name: zones}, prefix: OLD_}]
                    volumeMounts: [{name: zones, mountPath: /b, subPath: b}, {name: zones, mountPath: /a, subPath: a}]
                  - {name: twin, image: images.example/resolver:1, env: [{name: zone, value: b}]}
        - apiVersion: v1
          kind: Service
          metadata: {name: resolver}
          spec: {clusterIP: None, ports: [{name: udp, port: 53, protocol: UDP}, {name: tcp, port: 53, protocol: TCP}]}
        - apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: resolver}
          spec:
            rules:
              - host: shop.example
                http:
                  paths:
                    - {path: /a, pathType: Prefix, backend: &backend {service: {name: resolver, port: {number: 53}}}}
                    - {path: /a, pathType: Exact, backend: *backend}
              - {host: shop.example, http: {paths: [{path: /, pathType: Prefix, backend: *backend}]}}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata: {name: resolver}
          rules:
            - &rule {apiGroups: ["", apps], resources: [services, "*"], verbs: [watch, get, watch]}
            - {apiGroups: [""], resources: [services], verbs: [list]}
            - *rule
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata: {name: resolver}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: resolver}
          subjects:
            - {kind: ServiceAccount, name: resolver, namespace: west}
            - {kind: ServiceAccount, name: resolver, namespace: east}
            - {kind: User, name: resolver, apiGroup: rbac.authorization.k8s.io}
    expect:
      outcomes: {Deployment/resolver: created, RoleBinding/resolver: created}
