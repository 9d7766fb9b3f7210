version: 1
name: dry-run-checks-all-of-dozens
about: A dry run reaches the last of dozens of objects, and shows no Secret, old or new.
tags: [dry-runs]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/login.yaml]}
  - apply:
      files: &all [../manifests/login.yaml, ../manifests/generated/dozens.yaml]
      overlay: {Secret/login: {stringData: {password: made-up-successor}}}
      dryRun: true
    expect:
      objects: {ConfigMap/page-28: {exists: false}}
  - apply:
      files: *all
      overlay: {ConfigMap/page-28: {data: {"no spaces": allowed}}}
      dryRun: true
    expect: {error: {class: invalid}}
