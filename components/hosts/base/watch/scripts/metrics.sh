#!/bin/bash
# Writes a round's facts for the node exporter, in Prometheus' text format.
#
# Inputs, from job.env: METRICS, that file, and ROUND, the folder with a file SERVICE.KIND.facts for each subject
source job-lib.sh

# shellcheck disable=SC2016 # The fields are awk's.
TO_METRICS='
function add(name, help, labels, value) {
  if (value == "") return
  if (!(name in samples)) samples[name] = "# HELP croft_" name " " help "\n# TYPE croft_" name " gauge\n"
  samples[name] = samples[name] "croft_" name "{service=\"" service "\"" labels "} " value "\n"
}
function label(name, value) { return "," name "=\"" value "\"" }
function seconds(iso) { gsub(/[-T:Z]/, " ", iso); return iso == "" ? "" : sprintf("%d", mktime(iso)) }

BEGIN { FS = "\t" }
{ service = FILENAME; gsub(/.*\/|\.[a-z]+\.facts$/, "", service) }

$2 == "healthy" { add("service_healthy", "Whether its units run, its links answer and its check passes.", "", $3) }
$2 == "trouble" && !seen[service, $3]++ { add("problem", "Present for each check that finds a problem.", label("check", $3), 1) }
$2 == "unit" { add("unit_restarts", "How often systemd has restarted the unit since it was started.", label("unit", $3), $5) }
$2 == "certificate" { add("certificate_expiry_timestamp_seconds", "When the certificate expires.", label("domain", $3), $4) }
$2 == "repository" { add("backup_success_timestamp_seconds", "The last backup, or archived WAL.", label("repository", $3), seconds($5)) }
$2 == "drill" {
  add("drill_timestamp_seconds", "When the last restore drill ended.", label("repository", $3), seconds($5))
  add("drill_duration_seconds", "How long it took.", label("repository", $3), $6)
}
$2 == "job" { add("job_end_timestamp_seconds", "When the last run of the job ended.", label("name", $3), $7) }

END {
  for (name in samples) printf "%s", samples[name]
  print "# HELP croft_checked_timestamp_seconds When the last round of checks ended."
  print "# TYPE croft_checked_timestamp_seconds gauge"
  print "croft_checked_timestamp_seconds " now
}
'

write_metrics() {
  TZ=UTC awk -v now="$EPOCHSECONDS" "$TO_METRICS" "$ROUND"/*.facts >"$METRICS.new"
  mv "$METRICS.new" "$METRICS"
}
