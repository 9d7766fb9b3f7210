version: 1
name: null-and-false-in-a-new-job
about: A null that the server fills in and a false that it leaves out do not keep a Job from being applied twice.
level: optional
tags: [applies]
strategies: [client-side, server-side]
steps:
  - apply:
      objects:
        - apiVersion: batch/v1
          kind: Job
          metadata: {name: migrate}
          spec:
            completions: null
            template:
              spec:
                containers: [{name: migrate, image: images.example/migrate:1, stdinOnce: false}]
                restartPolicy: Never
    expect:
      outcomes: {Job/migrate: created}
