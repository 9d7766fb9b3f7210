#!/usr/bin/env bash
# deploy.sh MANIFEST: applies a release and waits for it. If that fails, it puts the last good release back.
# A Job cannot be changed, so each release must give its Jobs new names.
set -euo pipefail

manifest=$1
limit=300
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

k() { kubectl --context prod "$@"; }

await_job() {
  local deadline=$(($(date +%s) + limit))
  while (($(date +%s) < deadline)); do
    case $(k get "$1" -o 'jsonpath={.status.conditions[?(@.status=="True")].type}') in
      *Complete*) return 0 ;;
      *Failed*) echo "$1 has failed" >&2; return 1 ;;
    esac
    sleep 10
  done
  echo "$1 did not finish in $limit seconds" >&2
  return 1
}

# "set -e" does not hold in a function whose status is tested, so each step returns its own.
release() {
  k apply -f "$1" -o name >"$work/applied" || return
  for object in $(cat "$work/applied"); do
    case $object in
      deployment.* | statefulset.* | daemonset.*) k rollout status "$object" --timeout="${limit}s" || return ;;
      job.*) await_job "$object" || return ;;
    esac
  done
}

remember() {
  k create secret generic last-good-release --from-file=manifest="$manifest" --dry-run=client -o yaml | k apply --server-side -f -
}

roll_back() {
  k get secret last-good-release --ignore-not-found -o 'jsonpath={.data.manifest}' | base64 -d >"$work/last-good.yaml"
  if [[ -s $work/last-good.yaml ]]; then
    echo "rolling back" >&2
    release "$work/last-good.yaml"
  fi
}

if release "$manifest"; then
  remember
else
  roll_back
  exit 1
fi
