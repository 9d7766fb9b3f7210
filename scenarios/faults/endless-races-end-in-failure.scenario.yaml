version: 1
name: endless-races-end-in-failure
about: An update that always conflicts is given up, and reported.
tags: [faults]
strategies: [client-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - fault: {verb: write, object: ConfigMap/settings, status: 409, times: 1000}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      error: {class: conflict}
