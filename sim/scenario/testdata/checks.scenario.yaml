# The one key of version 1 that only a Go test can run.
version: 1
name: checks
steps:
  - advance: 1s
    expect: {checks: [own]}
