#!/bin/bash
# build-root.sh FOLDER SUITE INSTALLED OFFERED: a Debian root with the INSTALLED packages, whose only package source is
# a folder in it that holds the OFFERED ones. Both lists are joined by commas.
set -euo pipefail
umask 022
root=$1 suite=$2 installed=$3 offered=$4
draft=$root.draft

exec 9>"$root.lock"
flock 9
[[ ! -d $root ]] || exit 0
rm -rf --one-file-system "$draft"

# shellcheck disable=SC2016 # The field is apt's.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' 'Identifier: Packages' | sed -n 1p)

# shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1.
unshare --mount mmdebstrap --mode=root --variant=apt --dpkgopt=force-unsafe-io --include="$installed" \
  --customize-hook='mkdir -p "$1/srv/repo/partial"' \
  --customize-hook='chroot "$1" apt-get -qy -o Dir::Cache::archives=/srv/repo --no-install-recommends \
    --download-only install '"${offered//,/ }" \
  "$suite" "$draft" ${mirror:+"$mirror"}

cd "$draft/srv/repo"
rm -r partial lock
for package in *.deb; do
  # Every guest would otherwise spend seconds on the same decompression.
  dpkg-deb --raw-extract "$package" unpacked
  dpkg-deb --build --nocheck -Znone unpacked "$package" >/dev/null
  rm -r unpacked
  dpkg-deb --field "$package"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
    "$package" "$(stat --format %s "$package")" "$(sha256sum <"$package" | cut -d ' ' -f 1)"
done >Packages

cd "$draft"
rm -f etc/ssh/ssh_host_* etc/resolv.conf etc/hostname etc/apt/sources.list.d/*
: >etc/machine-id
# These are most of a package's files. The last are for PostgreSQL's JIT, which does without.
printf 'path-exclude=/usr/%s/*\n' share/{doc,info,locale} 'lib/postgresql/*/lib/bitcode' \
  >etc/dpkg/dpkg.cfg.d/sandbox
echo 'deb [trusted=yes] file:/srv/repo ./' >etc/apt/sources.list
chroot . apt-get -qq update
chroot . systemctl --quiet enable systemd-networkd.service
# These would act on the machine's own clock and disks, or look for the internet.
for unit in systemd-timesyncd.service apt-daily.timer apt-daily-upgrade.timer fstrim.timer e2scrub_all.timer \
  e2scrub_reap.service console-getty.service; do
  ln -sf /dev/null "etc/systemd/system/$unit"
done
mv "$draft" "$root"
