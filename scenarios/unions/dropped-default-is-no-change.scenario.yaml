version: 1
name: dropped-default-is-no-change
about: A Job that stops spelling out its one completion is the same Job, though a merge would unset that immutable field.
level: optional
tags: [unions]
steps:
  - apply: {files: [../manifests/migrate.yaml], overlay: {Job/migrate: {spec: {completions: 1}}}}
  - apply: {files: [../manifests/migrate.yaml], overlay: {Job/migrate: {spec: {backoffLimit: 0}}}}
    expect:
      outcomes: {Job/migrate: configured}
      objects:
        Job/migrate: {match: {spec: {completions: 1, backoffLimit: 0}}}
