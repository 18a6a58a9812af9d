#!/bin/bash
# Lists the releases that are kept, newest first. It changes nothing.
source job-lib.sh

good=$(release_at good)
[[ $good ]] || fail "There is no release on this host. Run \`pulumi up\`."
for folder in $(kept_releases); do
  # A newer one has yet to pass its check.
  [[ ${folder##*/} -le ${good##*/} && -f $folder/release.env ]] || continue
  fact release "${folder##*/}" "$(date --utc --reference "$folder/release.env" +%FT%TZ)" "$(version_of "$folder")" \
    "$(listed "$folder" HELD_BACK)"
done
