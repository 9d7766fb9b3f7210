version: 1
name: one-failed-delete-among-dozens-is-reported
about: One refused delete fails the pruning of dozens, be it the first, one between or the last.
tags: [faults]
strategies: [server-side]
waive: {repeat-changes-nothing: the scenarios of pruning repeat each step}
steps:
  - apply: &all {files: [../manifests/settings.yaml, ../manifests/generated/dozens.yaml]}
  - fault: {verb: delete, object: ConfigMap/page-0, status: 403, times: 1000}
  - &refused
    apply: {files: [../manifests/settings.yaml], prune: true}
    expect: {error: {class: other}}
  - apply: *all
  - fault: {verb: delete, object: ConfigMap/page-14, status: 403, times: 1000}
  - *refused
  - apply: *all
  - fault: {verb: delete, object: ConfigMap/page-28, status: 403, times: 1000}
  - *refused
