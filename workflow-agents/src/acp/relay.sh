#!/bin/sh
# What an agent starts as its MCP server. It joins its standard streams to two new FIFOs, and
# gives their folder's name to the run at `door`. Only their owner can reach any of them.
PATH=/usr/bin:/bin:$PATH
cd "${0%/*}" && line=$(mktemp -d XXXXXXXX) && mkfifo "$line/up" "$line/down" || exit
# Opened both ways, a FIFO does not wait for its other end.
exec 3<>"$line/up"
echo "${WFSTEP_LINE:?}$line" 1<>door
cat "$line/down" 3>&- &
exec cat >&3
