# shellcheck shell=bash disable=SC2154
# The container images once more, as the files that docker-registry serves.

# link_to DIGEST FOLDER: the registry's kind of link.
link_to() {
  mkdir -p "$2"
  printf %s "$1" >"$2/link"
}

# make_registry_storage FOLDER LAYOUT CONTAINERD_STATE: the blobs are containerd's, so they take no more room.
make_registry_storage() {
  local top=$1/docker/registry/v2 blob digest name manifest repository
  for blob in "$3"/io.containerd.content.v1.content/blobs/sha256/*; do
    digest=${blob##*/}
    mkdir -p "$top/blobs/sha256/${digest:0:2}/$digest"
    ln "$blob" "$top/blobs/sha256/${digest:0:2}/$digest/data"
  done
  jq -r '.manifests[] | "\(.annotations["io.containerd.image.name"]) \(.digest)"' "$2/index.json" |
    while read -r name manifest; do
      name=${name#"$registry"/}
      repository=$top/repositories/${name%:*}
      link_to "$manifest" "$repository/_manifests/revisions/${manifest/://}"
      link_to "$manifest" "$repository/_manifests/tags/${name#*:}/current"
      for digest in $(jq -r '.config.digest, .layers[].digest' "$2/blobs/${manifest/://}"); do
        link_to "$digest" "$repository/_layers/${digest/://}"
      done
    done
}
