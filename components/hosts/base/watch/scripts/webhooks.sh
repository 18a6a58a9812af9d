#!/bin/bash
# Writes messages, and delivers them in order to each webhook. One that is not taken waits for the next round.
#
# Inputs, from job.env:
#   SERVER, SERVICE               this server's name, and its service's
#   ROUND                         a folder in memory
#   ALERTS                        alerts.env, which is there if the stack has alerts
# From alerts.env:
#   CLOUD, ENVIRONMENT, STACK     whose server it is
#   URLS, FORMATS, HEARTBEAT_URL  the webhooks, and the monitor
source job-lib.sh

# The most that wait for one webhook. The oldest give way.
BACKLOG=100
# By the webhook's index: a line of JSON for each message.
declare -A waiting=()
# The indexes of those that have not taken the last round's messages.
behind=()

has_alerts() { [[ -e $ALERTS ]]; }

# shellcheck source=/dev/null
! has_alerts || source "$ALERTS"

# message STATUS SEVERITY SERVER SERVICE CHECK CAUSE COMMAND SINCE: the plain JSON format.
message() {
  printf '%s\n' "$@" "$(</proc/sys/kernel/random/uuid)" "$CLOUD" "$ENVIRONMENT" "$STACK" "$SERVER" |
    jq --raw-input --null-input --compact-output '
    [inputs] as [$status, $severity, $server, $service, $check, $cause, $command, $since, $id, $cloud, $environment, $stack, $from]
    | { $id, $status, $severity, $cloud, $environment, $server, $service, $check, $cause,
        command: "croft \($command) --stack \($stack)", since: ($since | tonumber | todate), time: (now | todate), $from }
    | .title = "\({ firing: "Problem", reminder: "Still a problem", resolved: "Resolved", test: "Test" }[$status]): "
        + "\($service) on \($server) (\($environment))"
    | .text = [.title, if $status == "resolved" then "It began at \(.since), and was over by \(.time). It was: \($cause)"
        else $cause, "Since \(.since). Next: `\(.command)`" end]
    | .text |= join("\n")'
}

# post STATUS SEVERITY SERVER SERVICE CHECK CAUSE COMMAND SINCE: a webhook that is behind gets no reminder.
post() {
  local json index
  json=$(message "$@")
  echo "$1: $4 on $3: $6" >&2
  for index in "${!URLS[@]}"; do
    if [[ $1 == reminder ]] && contains "$index" "${behind[@]}"; then continue; fi
    waiting[$index]=$(printf '%s\n' ${waiting[$index]:+"${waiting[$index]}"} "$json" | tail --lines "$BACKLOG")
  done
}

# body FORMAT, with the message on standard input.
body() {
  case $1 in
    json) cat ;;
    slack) jq --compact-output '{ text: (.text | gsub("&"; "&amp;") | gsub("<"; "&lt;") | gsub(">"; "&gt;")) }' ;;
    discord) jq --compact-output '{ content: .text[:2000], allowed_mentions: { parse: [] } }' ;;
    ntfy) jq --join-output '.text[(.title | length) + 1:]' ;;
  esac
}

# settings FORMAT, with the message on standard input: lines of curl's config.
settings() {
  if [[ $1 == ntfy ]]; then
    jq --raw-output '({ resolved: ["default", "white_check_mark"], test: ["default", "bell"] }[.status]
        // { critical: ["high", "rotating_light"], warning: ["default", "warning"] }[.severity]) as [$priority, $tag]
      | "Title: \(.title)", "Priority: \($priority)", "Tags: \($tag)", "Content-Type: text/plain" | "header = \(tojson)"'
  else
    curl_setting header "Content-Type: application/json"
  fi
  # Without this, Discord answers before it has stored the message, and never says if that fails.
  [[ $1 != discord ]] || curl_setting url-query wait=true
}

# fetch URL CONFIG ARGUMENT...: sets `answer`, which never quotes the URL, and fails unless that is a success.
fetch() {
  local code
  code=$(curl --silent --globoff --connect-timeout 5 --max-time 15 --output /dev/null --write-out '%{http_code}' \
    --config <(curl_setting url "$1" && echo "$2") "${@:3}") && answer="HTTP status $code" && [[ $code == 2?? ]] && return
  case $? in
    1) ;;
    6) answer="its name is not in DNS" ;;
    7 | 28) answer="no answer" ;;
    35 | 60) answer="no trusted TLS connection" ;;
    *) answer="curl's error $?" ;;
  esac
  return 1
}

# send INDEX MESSAGE
send() {
  local format=${FORMATS[$1]}
  fetch "${URLS[$1]}" "$(settings "$format" <<<"$2")" --data-binary @- < <(body "$format" <<<"$2")
}

# deliver FUNCTION: calls it after each message that has left, so that none is sent twice.
deliver() {
  local index answer json
  : >"$ROUND/undelivered"
  for index in "${!waiting[@]}"; do
    while [[ -v "waiting[$index]" ]]; do
      json=${waiting[$index]%%$'\n'*}
      if [[ -v "URLS[index]" ]] && ! send "$index" "$json"; then
        echo "Webhook $((index + 1)) has not accepted $(wc --lines <<<"${waiting[$index]}") of its alerts: $answer." >>"$ROUND/undelivered"
        break
      fi
      if [[ $json == "${waiting[$index]}" ]]; then unset "waiting[$index]"; else waiting[$index]=${waiting[$index]#*$'\n'}; fi
      "$1"
    done
  done
}

beat() {
  local answer
  [[ -z $HEARTBEAT_URL ]] || fetch "$HEARTBEAT_URL" '' || echo "The heartbeat URL has failed: $answer." >>"$ROUND/undelivered"
}

send_test() {
  local index answer json
  has_alerts || return 0
  json=$(message test warning "$SERVER" "$SERVICE" test "This is a test. Alerts from this server arrive here." "status $SERVICE" "$EPOCHSECONDS")
  for index in "${!URLS[@]}"; do
    if send "$index" "$json"; then answer=; fi
    fact sent "$((index + 1))" "${FORMATS[index]}" "$answer"
  done
}
