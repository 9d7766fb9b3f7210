version: 1
name: lost-reply-to-a-create
about: A create whose reply is lost has still happened, and the subject finds that out.
level: optional
tags: [faults]
strategies: [client-side, server-side, replace, reconcile]
needs: [retry]
steps:
  - fault: {verb: write, object: ConfigMap/settings, loseReply: true}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
