version: 1
name: missing-namespace-is-refused
about: A missing namespace is reported as that, and not mistaken for a missing object.
tags: [applies]
strategies: [client-side, server-side, replace, force-replace]
steps:
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {metadata: {namespace: nowhere}}}
    expect:
      error: {class: not-found}
      objects:
        Namespace/nowhere: {exists: false}
