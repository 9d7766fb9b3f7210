version: 1
name: collected-job-was-still-created
about: A Job that finishes and is garbage-collected at once was applied all the same.
level: optional
tags: [applies]
steps:
  - apply:
      files: [../manifests/migrate.yaml]
      overlay: {Job/migrate: {spec: {ttlSecondsAfterFinished: 0}}}
    expect:
      outcomes: {Job/migrate: created}
      objects:
        Job/migrate: {exists: false}
