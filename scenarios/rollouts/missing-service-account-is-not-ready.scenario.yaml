version: 1
name: missing-service-account-is-not-ready
about: The server accepts a Deployment whose ServiceAccount does not exist, and refuses its pods until it does.
tags: [rollouts]
incidents: [https://github.com/jameswynn/helm-charts/issues/14]
strategies: [server-side]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: {Deployment/shop: {spec: {template: {spec: {serviceAccountName: shop}}}}}
  - wait: {objects: [Deployment/shop], timeout: 1m}
    expect: {verdict: [timeout, failed]}
  - edit: {create: {apiVersion: v1, kind: ServiceAccount, metadata: {name: shop}}}
  - wait: {objects: [Deployment/shop]}
