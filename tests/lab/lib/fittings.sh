# shellcheck shell=bash disable=SC2154
# What create_machine's options do to a machine once it has booted.

# The user "admin" has sudo, sshd listens on port 2222, and root cannot log in.
add_sudo_user() {
  on "$1" sh -ec '
    useradd --create-home --shell /bin/bash --password "*" admin
    mv /root/.ssh /home/admin/
    chown -R admin: /home/admin
    echo "admin ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/admin
    printf "Port 2222\nPermitRootLogin no\n" >/etc/ssh/sshd_config.d/admin.conf
    systemctl restart ssh'
}

# install_packages N PACKAGE...: the machine's configuration files stay as they are.
install_packages() {
  local output apt=(on "$1" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Options::=--force-confold)
  output=$({ "${apt[@]}" update --error-on=any && "${apt[@]}" install --yes --no-install-recommends "${@:2}"; } 2>&1) ||
    fail "cannot install ${*:2} on machine $1: $output"
}

# As Docker's instructions have it. Nothing is left of Debian's containerd.
install_containerd2() {
  on "$1" tee /etc/apt/keyrings/docker.asc <"$image/repositories/containerd/debian/gpg" >/dev/null
  # shellcheck disable=SC2016
  on "$1" sh -ec '. /etc/os-release
    echo "deb [signed-by=/etc/apt/keyrings/docker.asc] $0 $VERSION_CODENAME stable" >/etc/apt/sources.list.d/docker.list' \
    "$containerd_repository"
  install_packages "$1" containerd.io
  # The purge disables the service, which has the same name in both packages.
  on "$1" sh -ec 'dpkg --purge containerd runc >/dev/null 2>&1; systemctl --quiet enable containerd'
}

install_resolved() {
  printf '[Resolve]\nDNS=%s\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\n' "$name_server" |
    on "$1" sh -ec 'mkdir -p /etc/systemd/resolved.conf.d; cat >/etc/systemd/resolved.conf.d/lab.conf'
  install_packages "$1" systemd-resolved
  on "$1" systemctl start systemd-resolved
  on "$1" ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
}
