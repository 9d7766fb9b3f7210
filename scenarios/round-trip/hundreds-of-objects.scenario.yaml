version: 1
name: hundreds-of-objects
about: All of several hundred objects are stored, and a change to one leaves the rest untouched.
tags: [round-trip]
waive: {repeat-changes-nothing: the second step repeats the first but for one object}
steps:
  - apply:
      files: &all [../manifests/shop.yaml, ../manifests/generated/hundreds.yaml, ../manifests/settings.yaml]
    expect:
      outcomes: {Deployment/shop: created, ConfigMap/settings: created}
  - apply:
      files: *all
      overlay: {ConfigMap/settings: {data: {edition: second}}}
    expect:
      outcomes: {Deployment/shop: unchanged, ConfigMap/settings: configured}
