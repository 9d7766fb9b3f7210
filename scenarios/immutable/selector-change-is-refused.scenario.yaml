version: 1
name: selector-change-is-refused
about: A new selector fails clearly unless recreating is allowed.
tags: [immutable]
incidents:
  - https://github.com/open-telemetry/opentelemetry-operator/issues/865
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop: {spec: {selector: {matchLabels: {tier: web}}, template: {metadata: {labels: {tier: web}}}}}
    expect:
      error: {class: immutable, fields: [.spec.selector]}
