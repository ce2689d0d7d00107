# shellcheck shell=bash disable=SC2154
# The apt repositories that the lab serves: Debian's packages, and Kubernetes' in one flat repository per minor.

# index_repository FOLDER: lists its packages, and signs the list with the key in $GNUPGHOME.
index_repository() (
  cd "$1" || exit
  for package in *.deb; do
    dpkg-deb --field "$package"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$package" "$(stat -c %s "$package")" "$(digest_of "$package")"
  done >Packages
  printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru -d @0)" "$(digest_of Packages)" "$(stat -c %s Packages)" >Release
  gpg --batch --quiet --clearsign --output InRelease Release
  gpg --batch --armor --export >Release.key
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

  mkdir -p "$1/debian"
  for package in "$debian"/debs/*.deb; do
    name=${package##*/}
    ln "$package" "$1/debian/${name//%3a/-}"
  done
  index_repository "$1/debian"
  for version in "$old_version" "$new_version"; do
    folder=$1/kubernetes/v${version%.*}/deb
    mkdir -p "$folder"
    for name in kubeadm kubelet kubectl; do kubernetes_package "$name" "$version" "$folder" "$2"; done
    index_repository "$folder"
  done
)
