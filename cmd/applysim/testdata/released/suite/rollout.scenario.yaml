version: 1
name: rollout
about: A pass, with a fault, a conflict and a wait.
tags: [format]
incidents: [https://example.com/incident]
strategies: [server-side]
steps:
  - pods: {of: Deployment/web, readyAfter: 3s}
  - fault: {verb: write, status: 500}
  - apply: {files: [web.yaml]}
  - wait: {objects: [Deployment/web]}
  - edit: {object: Deployment/web, manager: autoscaler, patch: {spec: {replicas: 2}}}
  - apply: {files: [web.yaml], dryRun: true}
    expect: {error: {class: conflict}}
