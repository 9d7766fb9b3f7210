# Sourced by every case.sh. A case runs in its own folder, and in a namespace of that name.
set -u
export LC_ALL=C
export KUBECACHEDIR=/dev/null # no discovery cached from an earlier server
cd "$(dirname "$0")" || exit 1
ns=${PWD##*/}

step() { printf '\n# %s\n' "$*"; }
run() { printf '$ kubectl %s\n' "$*"; kubectl --namespace "$ns" "$@" 2>&1; echo "exit=$?"; }
get() { kubectl --namespace "$ns" get "$1" -o "jsonpath=$2" 2>&1; }
show() { printf '%s %s = %s\n' "$1" "$2" "$(get "$1" "$2")"; }

# same OBJECT PATH EARLIER: compare a value that must not be printed.
same() {
  local now
  if ! now=$(get "$1" "$2"); then echo "$1 $2: $now"
  elif [[ -z $now ]]; then echo "$1 $2: empty"
  elif [[ $now == "$3" ]]; then echo "$1 $2: same as before"
  else echo "$1 $2: different from before"; fi
}

isset() {
  local now
  if ! now=$(get "$1" "$2"); then echo "$1 $2: $now"
  elif [[ -z $now ]]; then echo "$1 $2: empty"
  else echo "$1 $2: set"; fi
}

# owners OBJECT [PATH]: manager/operation/subresource and its fields under PATH.
# Sorted here, because the server orders managedFields by time.
owners() {
  local line i rows=()
  while IFS= read -r line; do
    [[ -z $line || $line == *' ' ]] && continue
    for ((i = ${#rows[@]}; i > 0; i--)); do
      [[ ${rows[i-1]} > $line ]] || break
      rows[i]=${rows[i-1]}
    done
    rows[i]=$line
  done <<<"$(get "$1" '{range .metadata.managedFields[*]}{.manager}/{.operation}/{.subresource} {.fieldsV1'"${2-}"'}{"\n"}{end}')"
  echo "$1 owners${2:+ of $2}:"
  if ((${#rows[@]})); then printf '  %s\n' "${rows[@]}"; else echo '  (none)'; fi
}

# established CRD: block until the API server serves the new kind.
established() {
  local i
  for ((i = 0; i < 100; i++)); do kubectl --namespace "$ns" get "$1" >/dev/null 2>&1 && break; done
  run wait --for=condition=Established --timeout=30s "crd/$1"
}
