version: 1
name: slow-server-is-waited-for
about: A write that takes a while is still stored once.
level: optional
tags: [faults]
steps:
  - fault: {verb: write, object: ConfigMap/settings, delay: 20s}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: created}
