version: 1
name: waiter-outlives-a-dropped-watch
about: A waiter that watches opens a new watch when the first one ends.
level: optional
tags: [faults]
strategies: [server-side]
steps:
  - pods: {of: Deployment/shop, readyAfter: 20s}
  - apply: {files: [../manifests/shop.yaml]}
  - fault: {object: Deployment/shop, dropWatch: true, optional: true}
  - wait: {objects: [Deployment/shop]}
    expect: {verdict: ready}
