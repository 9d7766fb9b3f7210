version: 1
name: lost-reply-to-a-pinned-service
about: A create that is sent again finds its own address taken, and that is no invalid manifest.
level: optional
tags: [faults]
strategies: [client-side, server-side, reconcile]
needs: [retry]
steps:
  - fault: {verb: write, object: Service/front, loseReply: true}
  - apply: {files: [../manifests/front.yaml], overlay: {Service/front: {spec: {clusterIP: 10.0.0.41}}}}
    expect:
      outcomes: {Service/front: created}
