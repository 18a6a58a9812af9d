#!/bin/bash
# croft-backup: takes, lists, restores and checks a slot's backups. It needs nothing of Croft's but the files on the host.
# shellcheck disable=SC2034 # Its parts read the options.
source "${BASH_SOURCE%/*}/verify.sh"
# shellcheck source=restic.sh
source "${BASH_SOURCE%/*}/engine.sh"
shopt -s inherit_errexit
export TZ=UTC LC_ALL=C.UTF-8
cd /

usage() {
  cat <<END
croft-backup now [--full]                        back up to every repository
croft-backup list                                list the backups
croft-backup restore [--to TIME] [--from REPO]   replace the data with a backup's
                     [--allow-older]             even if the newest data cannot be restored
croft-backup verify [--from REPO]                restore into scratch space, and check the result
croft-backup status                              show each repository's last success and drill
croft-backup tool REPO ARGUMENT...               run $ENGINE on one repository
Repositories: $(all_repositories | xargs)
END
  exit 1
}

WORK=$(mktemp -d "/run/$SLOT-backup.XXXXXX")
trap 'rm -rf "$WORK"' EXIT
trap 'exit 1' INT TERM HUP

command=${1:-}
shift || usage
if [[ $command == tool ]]; then
  grep --quiet --line-regexp --fixed-strings -- "${1:-}" <<<"$(all_repositories)" || usage
  tool "$@"
  exit
fi

FULL='' TARGET='' DRILLING='' ONE_REPOSITORY=''
export ALLOW_OLDER=''
while (($#)); do
  case $command:$1 in
    now:--full) FULL=yes ;;
    restore:--allow-older) ALLOW_OLDER=yes ;;
    restore:--to)
      [[ ${2:-} ]] || usage
      TARGET=$(date --date "$2" +%s.%6N)
      shift
      ;;
    restore:--from | verify:--from)
      known=("${REPOSITORIES[@]}")
      [[ $command == verify ]] || mapfile -t known < <(all_repositories)
      contains "${2:-}" "${known[@]}" || fail "There is no repository \"${2:-}\", only: ${known[*]}."
      REPOSITORIES=("${2%@*}") ONE_REPOSITORY=yes
      [[ $2 != *@* ]] || ONLY_FROM=$2
      shift
      ;;
    *) usage ;;
  esac
  shift
done

case $command in
  now) lock_backups && take "${REPOSITORIES[@]}" ;;
  scheduled) take_due ;;
  after-release)
    rm -rf "$RESCUE"
    after_release
    ;;
  list) list ;;
  status) report ;;
  restore) restore ;;
  verify) verify ;;
  drill) drill ;;
  first-start) first_start ;;
  *) usage ;;
esac
