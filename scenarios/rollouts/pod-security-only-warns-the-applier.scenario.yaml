version: 1
name: pod-security-only-warns-the-applier
about: The server stores a Deployment whose pods it will refuse, and only warns. The apply succeeds, and the wait must not.
tags: [rollouts]
incidents:
  - https://github.com/stefanprodan/timoni/issues/322
steps:
  - setup:
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: guarded, labels: {pod-security.kubernetes.io/enforce: baseline}}}
  - apply:
      files: [../manifests/shop.yaml]
      namespace: guarded
      overlay: {Deployment/shop: {spec: {template: {spec: {hostNetwork: true}}}}}
    expect:
      outcomes: {Deployment/guarded/shop: created}
      warnings: [would violate PodSecurity]
      selected: [{kind: Pod, namespace: guarded, count: 0}]
  - wait: {applied: true, timeout: 1m}
    expect: {verdict: [failed, timeout]}
