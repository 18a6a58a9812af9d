#!/bin/bash
# Releases the present files with an earlier image. An earlier release's own files may hold a password that has since been
# rotated, or a key that was revoked.
# shellcheck source=/dev/null
source lib.sh

good=$(readlink -e "$ROOT/good") || fail "There is no release on this host. Run \`pulumi up\`."
[[ -f $good/files$IMAGE_FILE ]] || fail "This host's release is from an older Croft. Run \`pulumi up\` first."

# A host that is too new to have the image pulls it.
export ROLLBACK=$good
for folder in $(kept_releases); do
  if [[ $(image_of "$folder") == "$IMAGE" ]]; then ROLLBACK=$folder && break; fi
done

cp --archive "$good/files" files
echo "$IMAGE" >"files$IMAGE_FILE"
{ cat "$good/release.env" && printf 'HELD_BACK=%q\n' "$HELD_BACK"; } >job.env
exec bash release.sh
