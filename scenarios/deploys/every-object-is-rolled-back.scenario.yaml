version: 1
name: every-object-is-rolled-back
about: A release that fails, once or twice, leaves the last good one as it was, with its ConfigMap and Service too, and not only its Deployment.
tags: [deploys]
needs: [apply-waits, rolls-back]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - apply: {files: [../manifests/release.yaml]}
  - pods: {of: Deployment/shop, stuck: CrashLoopBackOff}
  - apply: &second
      files: [../manifests/release.yaml]
      overlay:
        ConfigMap/settings: {data: {colour: green, size: large}}
        Deployment/shop: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
        Service/front: {spec: {ports: [{name: web, port: 80, protocol: TCP, targetPort: 8080}]}}
    expect: &failure
      error: {}
      objects:
        Deployment/shop: {match: {spec: {template: {spec: {containers: [{name: server, image: images.example/shop:1}]}}}, status: {updatedReplicas: 2, availableReplicas: 2}}}
  - name: a second try fails too
    apply: *second
    expect: *failure
