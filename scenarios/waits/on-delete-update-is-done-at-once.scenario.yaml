version: 1
name: on-delete-update-is-done-at-once
about: An OnDelete StatefulSet replaces no pod by itself, so there is nothing to wait for.
level: optional
tags: [waits]
incidents:
  - https://github.com/pulumi/pulumi-kubernetes/issues/1066
strategies: [server-side]
steps:
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {updateStrategy: {type: OnDelete}}}}}
  - apply:
      files: [../manifests/ledger.yaml]
      overlay: {StatefulSet/ledger: {spec: {updateStrategy: {type: OnDelete}, template: {metadata: {labels: {release: "2"}}}}}}
  - wait: {objects: [StatefulSet/ledger]}
    expect: {verdict: ready}
