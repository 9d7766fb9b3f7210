version: 1
name: deploy.sh
fieldManager: kubectl-client-side-apply
features: [client-side, apply-waits, rolls-back]
apply: [./deploy.sh, "{manifest}"]
context: prod
bookkeeping: [Secret/last-good-release]
