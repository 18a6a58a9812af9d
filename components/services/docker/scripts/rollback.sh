#!/bin/bash
# Releases the present files with an earlier image. An earlier release's own files may hold a password that has since been
# rotated, or a key that was revoked.
#
# Inputs, from job.env: IMAGE, and HELD_BACK, the image that is left
source job-lib.sh

good=$(release_at good)
[[ $good ]] || fail "There is no release on this host. Run \`pulumi up\`."

# A host that is too new to have the image pulls it.
export ROLLBACK=$good
for folder in $(kept_releases); do
  if [[ $(version_of "$folder") == "$IMAGE" ]]; then ROLLBACK=$folder && break; fi
done

cp --archive "$good/files" files
echo "$IMAGE" >"files$SLOT_SETTINGS/image"
{ cat "$good/release.env" && printf 'HELD_BACK=%q\n' "$HELD_BACK"; } >release.env
exec bash release.sh
