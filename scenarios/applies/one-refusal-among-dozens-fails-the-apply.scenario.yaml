version: 1
name: one-refusal-among-dozens-fails-the-apply
about: One invalid object fails an apply of dozens, be it the first, the last or one between.
tags: [applies]
strategies: [server-side]
steps:
  - apply:
      files: &all [../manifests/login.yaml, ../manifests/generated/dozens.yaml]
      without: [Secret/login]
      overlay: {ConfigMap/page-0: &invalid {data: {"no spaces": allowed}}}
    expect: {error: {}}
  - apply: {files: *all, overlay: {ConfigMap/page-14: *invalid}}
    expect: {error: {}}
  - apply: {files: *all, overlay: {ConfigMap/page-28: *invalid}}
    expect: {error: {}}
