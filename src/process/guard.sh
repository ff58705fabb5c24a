#!/bin/sh
# Ends the groups of a process that died. Standard input is a pipe from that process, standard
# output is its list of groups, and $1 starts the name of each group's folder.
trap '' HUP INT TERM
exec 3<&1 >/dev/null
read -r _
entries=
while read -r entry; do entries="$entries $entry"; done <&3

signal_all() {
  for entry in $entries; do
    case $entry in
      -*) kill "-$1" "$entry" ;;
      # It died while starting this one, before it could list the ID.
      *) grep -lsF "UTILITY_HOST_GROUP=$entry" /proc/[0-9]*/environ |
        while IFS=/ read -r _ _ id _; do kill "-$1" "-$id" "$id"; done ;;
    esac
  done
}

signal_all TERM
sleep 0.5
signal_all KILL
rm -rf -- "${1:?}"* && exit
find "$1"* -type d ! -perm -700 -exec chmod u+rwx {} \;
rm -rf -- "$1"*
