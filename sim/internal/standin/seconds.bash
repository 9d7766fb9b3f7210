# What precedes this sets applysim_folder. SECONDS counts each sleep, whose stand-in writes down its milliseconds.
sleep() {
  local from=$SECONDS slept=0 file=$applysim_folder/slept.${BASHPID:-$$}
  : >|"$file"
  applysim_slept=$file command sleep "$@" || return
  read -r slept <"$file" || return 0
  applysim_rest=$((${applysim_rest:-0} + slept))
  SECONDS=$((from + applysim_rest / 1000))
  applysim_rest=$((applysim_rest % 1000))
}
