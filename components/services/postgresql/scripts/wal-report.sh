#!/bin/bash
# Tells whether WAL is being archived and streamed.
#
# Inputs: those of the backups' common.sh, and STREAM from backup.env
source "${BASH_SOURCE%/*}/common.sh"
# shellcheck source=clusters.sh
source "${BASH_SOURCE%/*}/../clusters.sh"

LATE_MINUTES=5
BEHIND_SECONDS=10

# Sets `archived`, `late`, `streamed` and `behind`, and fails where a server that answers has no stream.
look_at_wal() {
  local answer
  answer=$(sql "$SOCKETS" "SELECT extract(epoch FROM last_archived_time)::bigint,
      nullif(last_failed_time > coalesce(last_archived_time, '-infinity'), false),
      extract(epoch FROM reply_time)::bigint, coalesce(extract(epoch FROM flush_lag)::bigint, 0)
    FROM pg_stat_archiver LEFT JOIN pg_stat_replication ON application_name = '$STREAM_CLIENT' AND flush_lsn IS NOT NULL" 2>/dev/null) || true
  IFS='|' read -r archived late streamed behind <<<"$answer"
  [[ -z $STREAM || -z $answer || $streamed ]]
}

# report_wal NAME TIME PROBLEM
report_wal() {
  local state=ok
  [[ -z $3 ]] || { state=failed && causes+=("$3"); }
  fact repository "$1" "$state" "${2:+$(iso "$2")}" "$3"
}

engine_report() {
  local archived late streamed behind problem=''
  # The stream of a server that has just started is about to connect.
  within 3 look_at_wal || problem="WAL is not being streamed to the backup volume, so losing the data volume would lose every commit that is not archived yet. \`croft logs\` shows why."
  ((${behind:-0} < BEHIND_SECONDS)) || problem="The stream of WAL to the backup volume is $behind seconds behind."
  [[ $late ]] || late=$(find "$DATA/pg_wal/archive_status" -name '*.ready' -mmin "+$LATE_MINUTES" -print -quit 2>/dev/null) || true
  report_wal wal "$archived" "${late:+"WAL is not reaching every repository. \`croft logs\` shows why."}"
  [[ -z $STREAM ]] || report_wal stream "$streamed" "$problem"
}
