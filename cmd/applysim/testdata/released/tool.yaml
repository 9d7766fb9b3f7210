# Every key and placeholder of a subject file. The tool does nothing but say how it was called.
version: 1
name: tool
fieldManager: tool-manager
features: [server-side, conflicts, reason, create-namespace]
apply: [sh, "{folder}/tool.sh", apply, "{manifest}", "{namespace}", "{kubeconfig}", "{fieldManager}", "{strategy}", '\{end}', "${HOME}", "{.spec.replicas}"]
options:
  force: [--force]
  recreate: [--recreate]
  allow-data-loss: [--allow-data-loss]
  prune: [--prune, "{inventory}"]
  dry-run: [--dry-run]
strategies:
  replace:
    create: [sh, "{folder}/tool.sh", create, "{manifest}"]
    apply: [sh, "{folder}/tool.sh", replace, "{manifest}"]
    options: {force: []}
wholeSet: true
wait: [sh, "{folder}/tool.sh", wait, "{namespace}", "{objects}"]
waitDeleted: [sh, "{folder}/tool.sh", wait-deleted, "{manifest}"]
versionCommand: [echo, v1.2.3]
env: {GREETING: hello}
timeout: 1m
bookkeeping: ["Secret/tool-*", "ConfigMap/tool-?"]
