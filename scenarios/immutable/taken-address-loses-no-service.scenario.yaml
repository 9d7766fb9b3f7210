version: 1
name: taken-address-loses-no-service
about: A dry run accepts an address that another Service holds, and the old Service must outlive finding that out.
tags: [immutable]
strategies: [client-side, server-side]
steps:
  - edit:
      create: {apiVersion: v1, kind: Service, metadata: {name: squatter}, spec: {clusterIP: 10.0.0.42, ports: [{port: 80}]}}
  - apply:
      files: [../manifests/front.yaml]
      overlay: {Service/front: {spec: {clusterIP: 10.0.0.41}}}
  - apply:
      files: [../manifests/front.yaml]
      onImmutable: recreate
      overlay: {Service/front: {spec: {clusterIP: 10.0.0.42}}}
    expect:
      error: {}
      objects:
        Service/front: {match: {spec: {clusterIP: 10.0.0.41}}}
