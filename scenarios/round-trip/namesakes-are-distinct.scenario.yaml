version: 1
name: namesakes-are-distinct
about: Objects are distinct if they differ in namespace, kind or name at all, however alike they are.
tags: [round-trip]
steps:
  - apply:
      files: [../manifests/namesakes.yaml]
    expect:
      outcomes: {ConfigMap/web: created, ConfigMap/shop/web: created, Secret/web: created}
  - name: one of each pair changes
    apply:
      files: [../manifests/namesakes.yaml]
      overlay:
        ConfigMap/shop/web: {data: {of: changed}}
        Service/web: {metadata: {labels: {of: changed}}}
        ClusterRole/Web: {metadata: {labels: {of: changed}}}
        ConfigMap/web.1: {data: {of: changed}}
    expect:
      outcomes: {ConfigMap/web: unchanged, ConfigMap/shop/web: configured, ConfigMap/shop-eu/web: unchanged, ClusterRole/web: unchanged}
