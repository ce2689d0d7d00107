# shellcheck shell=bash disable=SC2154
# All that the lab takes from the network. The fill_* functions are for install_once.

mirror=${REPOOL_DEBIAN_MIRROR:-http://deb.debian.org/debian}
coredns_version=1.8.4
fresh_packages=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,procps,kmod
node_packages=(containerd runc containernetworking-plugins wireguard-tools wireguard-go haproxy nftables iptables
  conntrack ethtool socat curl ca-certificates openssl)
cloud_packages=(cloud-init e2fsprogs)
other_packages=(busybox-static tinyproxy-bin etcd-client gpg age jq systemd-resolved tree bc nfs-common)
# With the libraries that a node lacks. These go into a container image, and are never installed.
postgresql_packages=(postgresql-15 postgresql-client-15 libpq5 libicu72 libxml2 libreadline8)

# debian_apt SCRATCH ROOT SUITE ARGUMENT...: apt-get for what ROOT lacks, with all of its state in SCRATCH.
debian_apt() {
  local state=$1/$3 root=$2 suite=$3
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  echo "deb [signed-by=$root/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
  apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "Dir::State::status=$root/var/lib/dpkg/status" \
    -o APT::Sandbox::User=root -o Acquire::Retries=3 -o APT::Update::Error-Mode=any "${@:4}"
}

# download_release SUITE FOLDER SCRATCH PACKAGE...: fresh/ is a new server's disk, and debs/ has what can be installed on it.
download_release() {
  local suite=$1 root=$2/fresh scratch=$3
  mkdir -p "$2/debs"
  # shellcheck disable=SC2016
  TMPDIR=$scratch mmdebstrap --quiet --variant=apt --include="$fresh_packages" --aptopt="$scratch/apt.conf" \
    --aptopt='Acquire::Retries "3"' --dpkgopt=force-unsafe-io --customize-hook='rm "$1"/etc/apt/apt.conf.d/99mmdebstrap' \
    "$suite" "$root" "deb $mirror $suite main"
  debian_apt "$scratch" "$root" "$suite" update
  debian_apt "$scratch" "$root" "$suite" install --yes --download-only --no-install-recommends \
    "${node_packages[@]}" "${other_packages[@]}" "${@:4}"
  mv "$scratch/$suite"/archives/*.deb "$2/debs/"
}

# download_packages SUITE FOLDER PACKAGE...: without what they depend on. From here on, $draft and $scratch are fill_debian's.
download_packages() (
  mkdir "$2"
  cd "$2" || exit
  debian_apt "$scratch" "$draft/fresh" "$1" download "${@:3}"
)

download_debian12() { download_release bookworm "$draft" "$scratch" "${cloud_packages[@]}"; }

download_debian13() { download_release trixie "$draft/debian13" "$scratch"; }

# unpack_packages SUITE FOLDER PACKAGE...: keeps only their programs.
unpack_packages() {
  local package downloads=$scratch/${2##*/}
  download_packages "$1" "$downloads" "${@:3}"
  for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$downloads/files"; done
  mv "$downloads/files/usr/bin" "$2"
}

# Debian 12 is at the top, and Debian 13 in debian13/.
fill_debian() {
  local draft=$1 scratch=$2
  say 'downloading Debian 12 and 13 for the machines'
  # This host's ways to the mirror, such as a proxy, serve the download but stay out of the machines.
  { apt-config dump | grep -E '^Acquire::(https?::|Check-)' || true; } >"$scratch/apt.conf"
  side_by_side download_debian12 download_debian13
  download_packages bookworm "$draft/postgresql" "${postgresql_packages[@]}"
  unpack_packages bookworm "$draft/registry" docker-registry
  # Debian 12's etcd is 3.4, which lacks the paths that kubeadm probes. The later programs run on its C library.
  unpack_packages trixie "$draft/etcd" etcd-server etcd-client
  debian_apt "$scratch" "$draft/fresh" sid update
  unpack_packages sid "$draft/newer-etcd" etcd-server etcd-client
  download_packages sid "$draft/containerd" containerd
}

# conda_install PREFIX PACKAGE...: fails if there is no tool for it.
conda_install() {
  local tool
  for tool in micromamba mamba conda; do
    have "$tool" || continue
    "$tool" create --quiet --yes --prefix "$1" --override-channels -c conda-forge "${@:2}" >&2 && return
    rm -rf "$1"
  done
  return 1
}

# Debian has none.
fill_coredns() {
  say "downloading CoreDNS $coredns_version"
  conda_install "$2/conda" "coredns=$coredns_version" || fail 'cannot get CoreDNS from conda-forge; the lab needs micromamba or conda'
  ln -L "$2/conda/bin/coredns" "$1/bin/"
}

# Of $version. Conda links the files that it has already, so the sandbox's are not fetched again.
fill_kubernetes() {
  local draft=$1 scratch=$2 program
  local programs=(kubeadm kubelet kubectl kube-apiserver kube-controller-manager kube-scheduler kube-proxy)
  say "downloading Kubernetes $version"
  if conda_install "$scratch/conda" kubernetes-{server,node,client}="$version"; then
    for program in "${programs[@]}"; do ln -L "$scratch/conda/bin/$program" "$draft/bin/"; done
  else
    for program in "${programs[@]}"; do download_kubernetes "$version" "$program" "$draft/bin"; done
  fi
}
