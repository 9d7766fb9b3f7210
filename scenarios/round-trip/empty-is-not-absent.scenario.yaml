version: 1
name: empty-is-not-absent
about: An empty mapping, an empty list and a null are stored where they say something that leaving them out does not.
tags: [round-trip]
needs: [custom-resources]
# A client-side apply reads a null as a wish to remove the field.
strategies: [server-side]
steps:
  - apply: {files: [../manifests/gadgets.yaml]}
  - apply:
      objects:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: open}
          spec: &open {podSelector: {}, policyTypes: [Ingress, Egress], ingress: [{}], egress: [{to: [{namespaceSelector: {}}]}]}
        - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: &all {selector: {}, maxUnavailable: 0}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: empty}}
        - apiVersion: shop.example/v1
          kind: Gadget
          metadata: {name: empty}
          spec: &empty {model: a, optional: null, steps: [], zones: [], parts: [], settings: {}, values: {list: [null, a], nothing: null}}
    expect:
      objects:
        NetworkPolicy/open: {match: {spec: *open}}
        PodDisruptionBudget/all: {match: {spec: *all}}
        Gadget/empty: {match: {spec: *empty}}
