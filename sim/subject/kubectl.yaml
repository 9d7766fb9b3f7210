version: 1
name: kubectl
versionCommand: [kubectl, version, --client]
# Left alone, each subcommand writes under a name of its own.
fieldManager: kubectl
features: [adopt, conflicts, custom-resources, last-applied, reason]

env: {KUBECTL_APPLYSET: "true"}
# kubectl takes --applyset only together with --prune.
wholeSet: true
bookkeeping: [Secret/applysim-inventory]

strategies:
  client-side:
    apply: [kubectl, apply, -f, "{manifest}", "--field-manager={fieldManager}"]
    options:
      force: [--overwrite]
      # Without a timeout, it does not wait for the old object to go.
      recreate: [--force, --timeout=30s]
      prune: &prune [--prune, "--applyset={inventory}", "--namespace={namespace}"]
      dry-run: [--dry-run=server]
    incompatible: [[recreate, prune], [recreate, dry-run]]
  server-side:
    apply: [kubectl, apply, --server-side, -f, "{manifest}", "--field-manager={fieldManager}"]
    options:
      force: [--force-conflicts]
      prune: *prune
      dry-run: [--dry-run=server]
  replace:
    create: [kubectl, create, -f, "{manifest}", "--field-manager={fieldManager}"]
    apply: [kubectl, replace, -f, "{manifest}", "--field-manager={fieldManager}"]
    options:
      force: []
      dry-run: [--dry-run=server]
  force-replace:
    apply: [kubectl, replace, --force, -f, "{manifest}", "--field-manager={fieldManager}"]
    options:
      force: []
      recreate: []

wait: [kubectl, rollout, status, "--namespace={namespace}", "{objects}"]
waitDeleted: [kubectl, wait, --for=delete, --timeout=1h, "--namespace={namespace}", "{objects}"]
