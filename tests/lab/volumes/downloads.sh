# shellcheck shell=bash disable=SC2034,SC2154
# What only the scenarios on local volumes need, and so is not part of the machines' image.

rsync_packages=$lab_cache/rsync-debian12
databases_image=$lab_cache/databases-debian12

# download_for_fresh_disk SCRATCH PACKAGE...: into SCRATCH/bookworm/archives, with what they depend on.
download_for_fresh_disk() {
  debian_apt "$1" "$image/fresh" bookworm update
  debian_apt "$1" "$image/fresh" bookworm install --yes --download-only --no-install-recommends "${@:2}"
}

# For install_once. An apt repository.
fill_rsync_packages() {
  say 'downloading rsync'
  download_for_fresh_disk "$2" rsync
  mv "$2"/bookworm/archives/*.deb "$1/"
  (cd "$1" && list_packages ./*.deb >Packages)
}

# For install_once. registry/ is to be laid over a lab's own.
fill_databases_image() {
  local layout=$2/io.containerd.content.v1.content tree=$2/tree package
  say 'downloading Patroni, PostgreSQL and Redis'
  download_for_fresh_disk "$2" patroni python3-kubernetes postgresql-15 redis-server redis-sentinel
  mkdir -p "$layout/blobs/sha256"
  cp -a "$image/fresh" "$tree"
  for package in "$2"/bookworm/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$tree"
  done
  rm -rf "$tree"/usr/share/{doc,man,locale,i18n,perl} "$tree"/usr/lib/{*/lib{LLVM,z3}*,postgresql/15/lib/{bitcode,llvmjit.so}}
  echo postgres:x:999:999::/var/lib/postgresql:/bin/sh >>"$tree/etc/passwd"
  chroot "$tree" python3 -m compileall -q /usr/lib/python3.11 /usr/lib/python3/dist-packages/{patroni,urllib3,yaml} >/dev/null
  finish_image '[]' databases:1
  jq -s '{manifests: .}' "$layout/names" >"$layout/index.json"
  make_registry_storage "$1/registry" "$layout" "$2"
}
