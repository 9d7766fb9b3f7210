# What precedes this sets applysim_folder and applysim_name.
call=$applysim_folder/$$

# Hand the arguments over, and wait. The answer is a file of commands. The pipe stays open, as a sign of life.
printf '%s\0' "$applysim_name" "$@" >"$call.args" || exit
[ -p "$call.wake" ] || command -p mkfifo "$call.wake" || exit
exec 8<>"$call.wake"
echo $$ >"$applysim_folder/calls"
read -r _ <&8

# supervise runs a tool that applysim can signal. The shell's own message about that signal is dropped.
supervise() {
  expiry=$1
  shift
  { /bin/sh -c 'echo $$ >"$0"; exec "$@" 2>&7 7>&- 8>&-' "$call.pid" "$@"; } 7>&2 2>/dev/null
  status=$?
  if [ $status != 0 ] && [ -e "$call.expired" ]; then
    echo "$expiry" >&2
    status=1
  fi
  echo $status >"$call.status"
  [ $status -le 128 ] || kill -$((status - 128)) $$ 2>/dev/null
  exit $status
}

. "$call.answer"
