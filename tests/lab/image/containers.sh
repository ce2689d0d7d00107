# shellcheck shell=bash disable=SC2154
# Container images, made of Debian's and Kubernetes' programs, and imported once into a state folder of containerd's.
# The functions share $layout, an OCI image layout; $tree, the files of the image in the making; and $stocked.

# add_blob TYPE: stores its input, and prints the descriptor.
add_blob() {
  local digest
  cat >"$layout/blob"
  digest=$(digest_of "$layout/blob")
  jq -nc --arg type "application/vnd.oci.image.$1" --arg digest "sha256:$digest" \
    --argjson size "$(stat -c %s "$layout/blob")" '{mediaType: $type, $digest, $size}'
  mv "$layout/blob" "$layout/blobs/sha256/$digest"
}

# finish_image ENTRYPOINT_JSON NAME...: packs $tree as one layer, uncompressed to spare the CPU, and empties it.
# Dozens of Go programs share the host's cores, and with one thread each they waste far less in waking others.
finish_image() {
  local layer config manifest name
  mkdir -p "$tree"/{etc,tmp}
  layer=$(tar --create --directory "$tree" . | add_blob layer.v1.tar)
  config=$(jq -nc --argjson layer "$layer" --argjson entrypoint "$1" --arg architecture "$(dpkg --print-architecture)" '
    {$architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$layer.digest]},
     config: {Env: ["PATH=/usr/local/bin:/usr/sbin:/bin", "GOMAXPROCS=1"], Entrypoint: $entrypoint}}' | add_blob config.v1+json)
  manifest=$(jq -nc --argjson layer "$layer" --argjson config "$config" '
    {schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", $config, layers: [$layer]}' |
    add_blob manifest.v1+json)
  for name in "${@:2}"; do
    jq --arg name "$registry/$name" '.annotations["io.containerd.image.name"] = $name' <<<"$manifest" >>"$layout/names"
  done
  rm -rf "$tree"
}

# add_libraries PROGRAM: those that this program of the stocked disk loads.
add_libraries() {
  local library
  for library in $(chroot "$stocked" ldd "$1" | grep -o '/[^ ]*'); do
    install -D "$stocked$(chroot "$stocked" realpath "$library")" "$tree$library"
  done
}

# add_programs FILE...: with the C library, which conda-forge's builds of Kubernetes want too.
add_programs() {
  mkdir -p "$tree/usr/local/bin"
  ln "$@" "$tree/usr/local/bin/"
  add_libraries /bin/true
}

add_packet_filters() {
  mkdir -p "$tree/usr/sbin"
  (cd "$stocked" && cp -a --parents usr/sbin/{nft,xtables-nft-multi} usr/lib/*/xtables "$tree")
  local name
  for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$tree/usr/sbin/$name"; done
  add_libraries /usr/sbin/nft
  add_libraries /usr/sbin/xtables-nft-multi
  add_libraries "$(chroot "$stocked" sh -c 'echo /usr/lib/*/xtables/libxt_statistic.so')"
}

add_busybox() {
  install -D "$1" "$tree/bin/busybox"
  chroot "$tree" /bin/busybox --install -s /bin
}

# add_postgresql SCRATCH: with the user, the shell and the tools that PostgreSQL's own image has.
add_postgresql() {
  local node=$stocked stocked=$1/postgresql package program home=/usr/lib/postgresql/15
  cp -al "$node" "$stocked"
  for package in "$debian"/postgresql/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$stocked"
  done
  (cd "$stocked" && cp -al --parents ".$home"/{bin,lib/*.so} usr/share/postgresql "$tree")
  rm "$tree$home/lib/llvmjit.so"
  add_programs "$stocked"/usr/bin/{dash,flock,timeout}
  ln -s dash "$tree/usr/local/bin/sh"
  for program in postgres initdb pg_ctl pg_basebackup pg_isready psql; do
    ln -s "$home/bin/$program" "$tree/usr/local/bin/"
    add_libraries "$home/bin/$program"
  done
  install -d -m 1777 "$tree"/{tmp,var/run/postgresql}
  install -Dm644 <(echo postgres:x:999:999::/var/lib/postgresql:/bin/sh) "$tree/etc/passwd"
  install -Dm644 <(echo hosts: files) "$tree/etc/nsswitch.conf"
}

# make_images LAYOUT BUSYBOX NEWER_ETCD_TAG SCRATCH
make_images() {
  local layout=$1 tree=$4/tree version program
  mkdir -p "$layout/blobs/sha256"

  add_busybox "$2"
  finish_image '["sh"]' busybox:1
  # `kubeadm upgrade` runs `pause -v` as a Job, which has to succeed. The tags are those of the kubeadms.
  add_busybox "$2"
  # shellcheck disable=SC2016
  finish_image '["sh", "-c", "test x$1 = x-v && exit; trap exit TERM; sleep inf & wait", "pause"]' pause:3.10 pause:3.10.1
  add_busybox "$2"
  add_postgresql "$4"
  finish_image '[]' postgres:15
  add_programs "$debian"/etcd/*
  finish_image '[]' "etcd:$etcd_tag"
  add_programs "$debian"/newer-etcd/*
  finish_image '[]' "etcd:$3"
  add_busybox "$2"
  add_programs "$coredns/bin/coredns"
  install "$lab_source/image/files/start-coredns" "$tree/usr/local/bin/"
  finish_image '["start-coredns"]' coredns:v1.11.3 coredns:v1.12.0 coredns:v1.12.1
  for version in "${versions[@]}"; do
    for program in kube-apiserver kube-controller-manager kube-scheduler kube-proxy; do
      add_programs "$lab_cache/kubernetes-$version/bin/$program"
      [[ $program != kube-proxy ]] || add_packet_filters
      finish_image '[]' "$program:v$version"
    done
  done

  jq -s '{schemaVersion: 2, manifests: .}' "$layout/names" >"$layout/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
}

# make_containerd_state FOLDER LAYOUT
make_containerd_state() {
  mkdir "$1"
  # shellcheck disable=SC2016
  tar --create --directory "$2" oci-layout index.json blobs |
    unshare --mount --net --pid --kill-child bash -ec '
      mount --bind "$1" "$1"
      mount --bind "$2" "$1/var/lib/containerd"
      mount -t tmpfs tmpfs "$1/run"
      mount -t proc proc "$1/proc"
      chroot "$1" containerd --log-level fatal &
      chroot "$1" ctr --connect-timeout 2m --namespace k8s.io images import - >/dev/null
      kill $! && wait' - "$stocked" "$1"
}
