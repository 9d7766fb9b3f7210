version: 1
name: waiter-rides-out-errors
about: A few failed reads do not end a wait.
level: optional
tags: [faults]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, readyAfter: 20s}
  - apply: {files: [../manifests/shop.yaml]}
  - fault: {verb: read, object: Deployment/shop, status: 500, times: 2}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
