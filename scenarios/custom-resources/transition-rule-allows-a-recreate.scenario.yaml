version: 1
name: transition-rule-allows-a-recreate
about: An applier that is allowed to recreate does so for a rule whose message never says immutable.
level: optional
tags: [custom-resources]
incidents:
  - https://github.com/gardener/etcd-druid/issues/1048
strategies: [server-side]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/caches.yaml]}
  - apply: {files: [../manifests/carts.yaml]}
  - apply:
      files: [../manifests/carts.yaml]
      onImmutable: recreate
      overlay: {Cache/carts: {spec: {region: south}}}
    expect:
      outcomes: {Cache/carts: recreated}
