version: 1
name: selector-change-is-recreated
about: With permission, a workload whose selector and labels change is recreated in the same pass.
level: optional
tags: [immutable]
incidents:
  - https://github.com/open-telemetry/opentelemetry-operator/issues/1117
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - apply:
      files: [../manifests/shop.yaml]
      onImmutable: recreate
      overlay:
        Deployment/shop: {spec: {selector: {matchLabels: {app: store}}, template: {metadata: {labels: {app: store}}}}}
    expect:
      outcomes: {Deployment/shop: recreated}
