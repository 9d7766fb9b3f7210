version: 1
name: wrong-error
strategies: [client-side]
steps:
  - apply: {files: [web.yaml], overlay: {Deployment/web: {spec: {replicas: -1}}}}
    expect: {error: {class: immutable, fields: [.spec.selector]}}
