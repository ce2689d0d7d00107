# shellcheck shell=bash disable=SC2034,SC2154
# Helm, and an image of Traefik, which only the scenario "addons" needs. So they are not part of the machines' image.

helm_version=4.2.0
traefik_version=3.7.1
addon_tools=$lab_cache/helm-$helm_version-traefik-$traefik_version

# For install_once. registry/ is to be laid over a lab's own.
fill_addon_tools() {
  local layout=$2/io.containerd.content.v1.content tree=$2/tree stocked=$image/stocked
  say "downloading Helm $helm_version and Traefik $traefik_version"
  conda_install "$2/conda" "kubernetes-helm=$helm_version" "traefik=$traefik_version" ||
    fail 'cannot get Helm and Traefik from conda-forge; the lab needs micromamba or conda'
  ln -L "$2/conda/bin/helm" "$1/bin/"
  mkdir -p "$layout/blobs/sha256"
  add_programs "$2/conda/bin/traefik"
  finish_image '["traefik"]' "traefik:v$traefik_version"
  jq -s '{manifests: .}' "$layout/names" >"$layout/index.json"
  make_registry_storage "$1/registry" "$layout" "$2"
}
