version: 1
name: refused-manifest-fails-the-release
about: The exit status of an apply that the server refuses in part must reach the caller, though every workload is ready.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - apply:
      files: [../manifests/release.yaml]
      overlay:
        ConfigMap/settings: {data: {colour: green}}
        Service/front: {spec: {ports: [{name: web, port: 80000, protocol: TCP}]}}
    expect:
      error: {}
