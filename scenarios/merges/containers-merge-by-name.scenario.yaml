version: 1
name: containers-merge-by-name
about: Containers are paired by name, and one that only the live object has stays.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: "1"}, {name: b}]}}
      desired: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: "2"}]}}
      live: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: "1", tty: true}, {name: b}, {name: c}]}}
    expect:
      result: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: "2", tty: true}, {name: c}]}}
