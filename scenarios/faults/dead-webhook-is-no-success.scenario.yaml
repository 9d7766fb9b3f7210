version: 1
name: dead-webhook-is-no-success
about: A write that the server refuses because its webhook is down fails, deletes nothing, and goes through once the webhook is back.
tags: [faults, webhooks]
incidents: [https://github.com/kubernetes/ingress-nginx/issues/5401]
steps:
  - apply: {files: [../manifests/flags.yaml]}
  - webhook: {kinds: [ConfigMap], when: object.metadata.name == "flags", down: true, for: 24h}
  - apply: &change
      files: [../manifests/flags.yaml]
      overlay: {ConfigMap/flags: {data: {checkout: old}}}
    expect:
      error: {class: other}
      objects:
        ConfigMap/flags: {match: {data: {checkout: new}}, cel: [object.metadata.uid == before.metadata.uid]}
  - advance: 24h
  - apply: *change
    expect:
      objects:
        ConfigMap/flags: {match: {data: {checkout: old}}}
