version: 1
name: client-side-keeps-the-baseline
about: The last-applied annotation is kubectl's own, so the two can take turns on one object.
level: optional
tags: [applies]
strategies: [client-side]
needs: [last-applied]
steps:
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      objects:
        ConfigMap/settings:
          cel: ["object.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration'].contains('\"size\":\"large\"')"]
