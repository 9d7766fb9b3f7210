version: 1
name: dry-run-meets-validation
about: A dry run fails where the real apply would.
tags: [dry-runs]
incidents:
  - https://github.com/kubernetes-sigs/controller-runtime/issues/3365
steps:
  - apply:
      files: [../manifests/shop.yaml]
      dryRun: true
      overlay: {Deployment/shop: {spec: {replicas: -1}}}
    expect:
      error: {class: invalid, fields: [.spec.replicas]}
