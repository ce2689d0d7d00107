# shellcheck shell=bash disable=SC2034,SC2154
# An image of Traefik. It is large and only the scenario "addons" needs it, so it is not part of the machines' image.

traefik_version=3.7.1
traefik_image=$lab_cache/traefik-$traefik_version

# For install_once. registry/ is to be laid over a lab's own.
fill_traefik_image() {
  local layout=$2/io.containerd.content.v1.content tree=$2/tree stocked=$image/stocked
  say "downloading Traefik $traefik_version"
  conda_install "$2/conda" "traefik=$traefik_version" || fail 'cannot get Traefik from conda-forge; the lab needs micromamba or conda'
  mkdir -p "$layout/blobs/sha256"
  add_programs "$2/conda/bin/traefik"
  finish_image '["traefik"]' "traefik:v$traefik_version"
  jq -s '{manifests: .}' "$layout/names" >"$layout/index.json"
  make_registry_storage "$1/registry" "$layout" "$2"
}
