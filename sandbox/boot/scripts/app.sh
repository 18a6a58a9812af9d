#!/bin/sh
# The sandbox's sample app, on busybox. It serves on port 8080:
#   GET /                          "Hello from VERSION"
#   GET /cgi-bin/env               the container's environment, each variable ended by a NUL
#   GET, POST /cgi-bin/data/NAME   the file /data/NAME
#   GET, POST /cgi-bin/notes       the table `notes` at DATABASE_URL, a row a line. Only the image `notes` has psql.
if [ -z "${GATEWAY_INTERFACE:-}" ]; then
  if [ "$APP_VERSION" = broken ]; then
    echo "This version is broken on purpose." >&2
    exit 1
  fi
  echo "Starting $APP_VERSION"
  trap 'exit 0' TERM
  httpd -f -p 8080 -h /www &
  wait
  exit 1
fi

answer() {
  printf 'Status: %s\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n' "$1"
}

# Runs the statement on standard input, and answers with its rows or its error.
query() {
  if rows=$(psql "$DATABASE_URL" -qAt -v ON_ERROR_STOP=1 "$@" 2>&1); then answer '200 OK'; else answer '500 Error'; fi
  [ -z "$rows" ] || printf '%s\n' "$rows"
}

file=/data/${PATH_INFO##*/}
case $REQUEST_METHOD:${0##*/} in
  *:env) answer '200 OK' && cat /proc/1/environ ;;
  POST:data) head -c "$CONTENT_LENGTH" >"$file" && answer '200 OK' ;;
  *:data) if [ -f "$file" ]; then answer '200 OK' && cat "$file"; else answer '404 Not Found'; fi ;;
  POST:notes) note=$(head -c "$CONTENT_LENGTH") && echo "INSERT INTO notes (body) VALUES (:'note')" | query -v "note=$note" ;;
  *:notes) echo 'SELECT body FROM notes ORDER BY id' | query ;;
  *) answer '200 OK' && echo "Hello from $APP_VERSION" ;;
esac
