# Saved by applysim upgrade. To replay it, give this folder to "applysim run".
# Its tag selects the subject that applies as kubectl does; --subject chooses another.
about: NEW is applied over OLD as kubectl would, and each object has the outcome that
  it had when this was saved.
name: upgrade-saved
steps:
- apply:
    files:
    - given.yaml
    strategy: server-side
  expect:
    outcomes:
      Namespace/shop: created
  name: set up what the manifests assume
- apply:
    files:
    - old.yaml
    strategy: server-side
  expect:
    errors:
      PodDisruptionBudget/shop/web:
        class: other
    outcomes:
      ConfigMap/shop/dropped: created
      Deployment/shop/web: created
      PodDisruptionBudget/shop/web: failed
      RoleBinding/shop/web: created
      Secret/shop/login: created
  name: install OLD
- apply:
    files:
    - new.yaml
  expect:
    errors:
      ConfigMap/shop/invalid:
        class: invalid
        fields:
        - .data.a b*
      RoleBinding/shop/web:
        class: immutable
        fields:
        - .roleRef
    outcomes:
      ConfigMap/shop/added: created
      ConfigMap/shop/invalid: failed
      Deployment/shop/web: configured
      RoleBinding/shop/web: failed
      Secret/shop/login: configured
  name: apply NEW
strategies:
- server-side
tags:
- upgrade
- subject=plain
version: 1
waive:
  others-fields-survive: plain kubectl does not promise it; applysim upgrade warns
    instead
  repeat-changes-nothing: plain kubectl does not promise it; applysim upgrade warns
    instead
  success-means-stored: plain kubectl does not promise it; applysim upgrade warns
    instead
