version: 1
name: force-takes-only-what-conflicts
about: Forcing takes the disputed field, and leaves the other manager its own.
tags: [conflicts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {colour: pink, depth: "3"}}}
  - apply: {files: [../manifests/settings.yaml], force: true}
    expect:
      outcomes: {ConfigMap/settings: configured}
      objects:
        ConfigMap/settings:
          match: {data: {colour: blue, depth: "3"}}
          owners: {.data.colour: [subject], .data.depth: [tuner]}
