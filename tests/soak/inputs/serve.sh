#!/bin/sh
# Runs its arguments, a server that listens on server.sock, fetches pages from it, and stops it.
"$@" &
until [ -s server.pid ]; do
    kill -0 $! || exit
    sleep 0.1
done
for page in $(seq 20); do
    curl --silent --unix-socket server.sock "http://localhost/$page"
done
kill -QUIT "$(cat server.pid)"
wait $!
