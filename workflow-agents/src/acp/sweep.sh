#!/bin/sh
# Kills every process that has the variable $1 in its environment, and removes the folder $2.
# A line on standard input says when. End of file means that the run has died, and the agent then
# gets a moment to save its session.
trap '' HUP INT TERM
PATH=/usr/bin:/bin:$PATH

marked() {
  if [ -r /proc/self/environ ]; then
    grep -alsF "$1=1" /proc/[0-9]*/environ | cut -d / -f 3
  else
    ps -axEww -o pid,command | awk -v name="$1" 'index($0, name "=1") { print $1 }'
  fi
}

read -r _ || sleep 0.3
while pids=$(marked "$1") && [ -n "$pids" ]; do
  # shellcheck disable=SC2086 # A word for each process.
  kill -s KILL $pids
done
rm -rf "$2"
