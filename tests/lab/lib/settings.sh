# shellcheck shell=bash disable=SC2034
# What the image's builder, the machines and the tests have to agree on.
lab_source=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
project=$(realpath "$lab_source/../..")
# shellcheck source=scripts/setup-common
. "$project/scripts/setup-common"
# shellcheck source=scripts/kubernetes-pin
. "$project/scripts/kubernetes-pin"

oldest_version=1.32.3
old_version=1.33.4
new_version=$KUBERNETES_VERSION
versions=("$oldest_version" "$old_version" "$new_version")
etcd_tag=3.5.16-0
registry=lab.invalid # A reserved name, which never resolves.
subnet=10.77.0       # Machine N is .N, and the outside is .1.
package_server=$subnet.1:8080
registry_server=$subnet.1:5000
name_server=$subnet.1
containerd_repository=http://$package_server/containerd/debian

lab_cache=$(cache_directory)/lab
# Named after its recipe, so that a change to that builds a new one.
image=$lab_cache/image-$(cd "$lab_source" && cat lib/settings.sh image/*.sh image/files/* "$project/scripts/kubernetes-pin" |
  sha256sum | cut -c 1-12)

# That of a second image of etcd. Its version is Debian sid's, so it is known only once the image is built.
newer_etcd_tag() { cat "$image/newer-etcd-tag"; }

say() { echo "lab: $*" >&2; }

need_root() { (($(id -u) == 0)) || fail 'the lab needs root, to make namespaces and mounts'; }
