version: 1
name: budget-selector-is-replaced
about: A disruption budget's selector is replaced whole, though it is a struct.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: policy/v1, kind: PodDisruptionBudget}
      desired: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {a: "1"}}}}
      live: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {b: "1"}}}}
    expect:
      result: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {a: "1"}}}}
