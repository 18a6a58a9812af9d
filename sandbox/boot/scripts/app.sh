#!/bin/sh
# The sandbox's sample app, on busybox. It serves on port 8080:
#   GET /                          "Hello from VERSION"
#   GET /cgi-bin/env               the container's environment, each variable ended by a NUL
#   GET, POST /cgi-bin/data/NAME   the file /data/NAME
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

file=/data/${PATH_INFO##*/}
case $REQUEST_METHOD:${0##*/} in
  *:env) answer '200 OK' && cat /proc/1/environ ;;
  POST:data) head -c "$CONTENT_LENGTH" >"$file" && answer '200 OK' ;;
  *:data) if [ -f "$file" ]; then answer '200 OK' && cat "$file"; else answer '404 Not Found'; fi ;;
  *) answer '200 OK' && echo "Hello from $APP_VERSION" ;;
esac
