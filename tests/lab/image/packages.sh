# shellcheck shell=bash disable=SC2154
# The apt repositories that the lab serves: Debian's packages, Kubernetes' in one flat repository per minor, and
# containerd 2 in one that is laid out like Docker's.

# list_packages FILE...: an index of them.
list_packages() {
  local package
  for package; do
    dpkg-deb --field "$package"
    printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$package" "$(stat -c %s "$package")" "$(digest_of "$package")"
  done
}

# sign_release INDEX FIELD...: in this folder, with the key in $GNUPGHOME.
sign_release() {
  printf '%s\n' "${@:2}" "Date: $(date -Ru -d @0)" SHA256: " $(digest_of "$1") $(stat -c %s "$1") $1" >Release
  gpg --batch --quiet --clearsign --output InRelease Release
}

# index_repository FOLDER: a flat one.
index_repository() (
  cd "$1" || exit
  list_packages ./*.deb >Packages
  sign_release Packages
  gpg --batch --armor --export >Release.key
)

# debian_repository FOLDER DEBS
debian_repository() {
  local package name
  mkdir -p "$1"
  for package in "$2"/*.deb; do
    name=${package##*/}
    ln "$package" "$1/${name//%3a/-}"
  done
  index_repository "$1"
}

# containerd_package RELEASE DEBS FOLDER SCRATCH: named, versioned and laid out like Docker's. It has sid's containerd,
# with the scripts that restart it, and the runc among DEBS, since sid's needs a later C library than Debian 12's.
containerd_package() {
  local sid=$4/sid-containerd runc=$4/runc-$1 tree=$4/containerd-$1 version architecture
  [[ -d $sid ]] || dpkg-deb --raw-extract "$debian"/containerd/*.deb "$sid"
  dpkg-deb --extract "$2"/runc_*.deb "$runc"
  version=$(dpkg-deb --field "$debian"/containerd/*.deb Version) architecture=$(dpkg --print-architecture)
  version=${version%%[+~-]*}-1~$1
  mkdir -p "$tree" "$3"
  (cd "$sid" && cp -al --parents DEBIAN/{conffiles,postinst,prerm,postrm} usr/bin/{containerd,containerd-shim-runc-v2,ctr} \
    usr/lib/systemd/system/containerd.service "$tree")
  ln "$runc/usr/sbin/runc" "$tree/usr/bin/"
  install -Dm644 <(echo 'disabled_plugins = ["cri"]') "$tree/etc/containerd/config.toml"
  printf '%s\n' 'Package: containerd.io' "Version: $version" "Architecture: $architecture" 'Maintainer: repool' \
    'Depends: libc6, libseccomp2' {Conflicts,Provides,Replaces}': containerd, runc' \
    'Description: containerd for the lab' >"$tree/DEBIAN/control"
  dpkg-deb -Znone --build "$tree" "$3/containerd.io_${version}_$architecture.deb" >/dev/null
}

# containerd_suite FOLDER NUMBER SUITE DEBS SCRATCH
containerd_suite() (
  architecture=$(dpkg --print-architecture)
  pool=dists/$3/pool/stable/$architecture index=stable/binary-$architecture/Packages
  mkdir -p "$1/dists/$3/${index%/*}"
  cd "$1" || exit
  containerd_package "debian.$2~$3" "$4" "$pool" "$5"
  list_packages "$pool"/*.deb >"dists/$3/$index"
  gpg --batch --armor --export >"$1/gpg"
  cd "dists/$3" || exit
  sign_release "$index" "Suite: $3" 'Components: stable' "Architectures: $architecture"
)

# kubernetes_package NAME VERSION FOLDER SCRATCH: named, versioned and laid out like upstream's.
kubernetes_package() {
  local name=$1 version=$2 tree=$4/$1-$2 files=$lab_source/image/files
  mkdir -p "$tree/DEBIAN" "$tree/usr/bin"
  ln "$lab_cache/kubernetes-$version/bin/$name" "$tree/usr/bin/"
  printf '%s\n' "Package: $name" "Version: $version-1.1" "Architecture: $(dpkg --print-architecture)" \
    'Maintainer: repool' "Description: $name for the lab" >"$tree/DEBIAN/control"
  case $name in
    kubelet)
      echo 'Depends: iptables, mount, util-linux' >>"$tree/DEBIAN/control"
      install -Dm644 "$files/kubelet.service" "$tree/usr/lib/systemd/system/kubelet.service"
      install -Dm644 /dev/null "$tree/etc/kubernetes/manifests/.kubelet-keep"
      install -Dm644 <(echo KUBELET_EXTRA_ARGS=) "$tree/etc/default/kubelet"
      echo /etc/default/kubelet >"$tree/DEBIAN/conffiles"
      ;;
    kubeadm) install -Dm644 "$files/10-kubeadm.conf" "$tree/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf" ;;
  esac
  dpkg-deb -Znone --build "$tree" "$3/${name}_$version-1.1.deb" >/dev/null
}

# make_repositories FOLDER SCRATCH
make_repositories() (
  GNUPGHOME=$(mktemp -d) # The path of gpg-agent's socket has to be short.
  export GNUPGHOME
  trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT
  gpg --batch --quiet --passphrase '' --quick-generate-key 'The lab' ed25519 sign never 2>/dev/null

  debian_repository "$1/debian" "$debian/debs"
  debian_repository "$1/debian13" "$debian/debian13/debs"
  containerd_suite "$1/containerd/debian" 12 bookworm "$debian/debs" "$2"
  containerd_suite "$1/containerd/debian" 13 trixie "$debian/debian13/debs" "$2"
  for version in "${versions[@]}"; do
    folder=$1/kubernetes/v${version%.*}/deb
    mkdir -p "$folder"
    for name in kubeadm kubelet kubectl; do kubernetes_package "$name" "$version" "$folder" "$2"; done
    index_repository "$folder"
  done
)
