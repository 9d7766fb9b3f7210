echo "$GREETING $*" >&2
exit 1
