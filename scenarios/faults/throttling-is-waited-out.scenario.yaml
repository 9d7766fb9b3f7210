version: 1
name: throttling-is-waited-out
about: A server that asks for a pause gets one, and then the write.
level: optional
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - fault: {verb: write, object: ConfigMap/settings, status: 429, retryAfter: 5s, times: 2}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
