version: 1
name: volume-changes-its-source
about: A volume that the server defaulted to emptyDir can be given a claim.
level: optional
tags: [unions]
incidents:
  - https://github.com/sentry-kubernetes/charts/issues/1922
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {template: {spec: {volumes: [{name: scratch}]}}}}}
  - apply:
      files: [../manifests/shop.yaml]
      overlay:
        Deployment/shop: {spec: {template: {spec: {volumes: [{name: scratch, persistentVolumeClaim: {claimName: uploads}}]}}}}
    expect:
      objects:
        Deployment/shop: {absent: ['.spec.template.spec.volumes[name="scratch"].emptyDir']}
