#!/bin/bash
# build-layer.sh ROOT WORK PACKAGE...: writes WORK/layer.tar, with the files of the packages, those under WORK/files,
# and the libraries that they load. It runs in a mount namespace of its own, and needs no network.
set -euo pipefail
umask 022
root=$1
cd "$2"
shift 2

mkdir lower upper work root layer
mount --bind "$root" lower
mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work root
inside() { env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive chroot root "$@"; }

: >listed
if (($# > 0)); then
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin root/usr/sbin/policy-rc.d
  inside apt-get -qqy --no-install-recommends install "$@" >&2
  inside dpkg --listfiles "$@" | grep -E '^/.' | grep -vE '^/usr/share/(doc|man|locale)/' >listed
fi
(cd files && find . -type f -printf '/%P\0' -exec cp --parents {} ../root \; | tr '\0' '\n') >>listed

mkdir -p layer/{etc,tmp,usr/{bin,sbin,lib,lib64,local/bin}}
chmod 1777 layer/tmp
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "layer/$folder"; done
printf 'root:x:0:0::/:/bin/sh\napp:x:1000:1000::/tmp:/bin/sh\n' >layer/etc/passwd

take() {
  mkdir -p "layer${1%/*}"
  inside cat "$1" >"layer$1"
  chmod "$(inside stat -L --format %a "$1")" "layer$1"
}

while IFS= read -r file; do
  [[ -f root$file ]] || continue
  take "$file"
  [[ -x layer$file || $file == */lib-dynload/*.so ]] || continue
  if [[ $file == /usr/lib/*/bin/* ]]; then ln -sf "$file" layer/usr/local/bin/; fi
  inside ldd "$file" 2>/dev/null | grep -oE '/[^ ]+ \(0x' | cut -d ' ' -f 1 || true
done <listed | sort -u >libraries
while IFS= read -r library; do take "$library"; done <libraries

if [[ -x layer/usr/bin/busybox ]]; then
  for applet in $(inside busybox --list); do [[ -e layer/usr/bin/$applet ]] || ln -s busybox "layer/usr/bin/$applet"; done
fi
tar --create --file layer.tar --numeric-owner --directory layer .
