version: 1
name: throttling-is-waited-out
about: A write that gets a Retry-After is retried after that delay.
level: optional
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - fault: {verb: write, object: ConfigMap/settings, status: 429, retryAfter: 5s, times: 2}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
