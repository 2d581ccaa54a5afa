# shellcheck shell=bash
# The OCI image: one layer with the portable archive's program, glibc and CA certificates.

IMAGE_TERMINALS=(linux screen screen-256color tmux tmux-256color vt100 xterm xterm-256color)

# fill_image_root ARCHIVE ROOT
fill_image_root() {
  local root=$2 licences=$2/usr/share/doc/headroom/licences needed library terminal
  mkdir -p "$root"/{usr/lib/locale,var/lib/headroom,tmp}
  tar -xf "$1" -C "$root/usr" --strip-components=1 --wildcards '*/bin' '*/lib/headroom' '*/licences'
  # Nothing in the image could load the extension.
  rm "$root/usr/lib/headroom/headroom.so"
  # The build host's glibc gets security updates, which the compiler's 2.28 does not.
  needed=$(libraries_needed_by "$root"/usr/{bin/headroom,lib/headroom/libcurl.so.4})
  for library in $needed; do
    [[ $library == "$root"/* ]] || install -D "$library" "$root$library"
  done
  install -D /lib64/ld-linux-x86-64.so.2 "$root/lib64/ld-linux-x86-64.so.2"
  add_debian_licence "$licences" libc6 LGPL-2.1-or-later
  install -D -m 644 "$PORTABLE/libraries/ssl/cacert.pem" "$root/etc/ssl/certs/ca-certificates.crt"
  add_conda_licence "$licences" ca-certificates
  # For `top`, in `kubectl exec -it`.
  cp -r /usr/lib/locale/C.utf8 "$root/usr/lib/locale"
  for terminal in "${IMAGE_TERMINALS[@]}"; do
    terminal=share/terminfo/${terminal:0:1}/$terminal
    install -D -m 644 "$PORTABLE/libraries/$terminal" "$root/usr/$terminal"
  done
}

sha256_of() { sha256sum | cut -c 1-64; }

# store_blob LAYOUT KIND: stores standard input in the image's layout, and prints its descriptor.
store_blob() {
  local blobs=$1/blobs/sha256 hash
  cat >"$blobs/new"
  hash=$(sha256_of <"$blobs/new")
  mv "$blobs/new" "$blobs/$hash"
  jq -nc --arg mediaType "application/vnd.oci.image.$2" --arg digest "sha256:$hash" \
    --argjson size "$(stat -c %s "$blobs/$hash")" '{$mediaType, $digest, $size}'
}

# make_image ARCHIVE OUTPUT
make_image() {
  local root=$PORTABLE/stage/root layout=$PORTABLE/stage/layout tar=$PORTABLE/stage/layer.tar
  local name=localhost/headroom:$VERSION layer config manifest
  fill_image_root "$1" "$root"
  pack_tree "$root" etc lib lib64 tmp usr var >"$tar"
  mkdir -p "$layout/blobs/sha256"
  layer=$(gzip -9n <"$tar" | store_blob "$layout" layer.v1.tar+gzip)
  config=$(jq -nc --arg layer "sha256:$(sha256_of <"$tar")" '{
    architecture: "amd64", os: "linux", created: (now | todate),
    rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Entrypoint: ["headroom"], Cmd: ["record", "--host-root", "/host"],
             Env: ["PATH=/usr/bin", "LANG=C.UTF-8"], Volumes: {"/var/lib/headroom": {}}}}' |
    store_blob "$layout" config.v1+json)
  manifest=$(jq -c --argjson layer "$layer" '{schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json", config: ., layers: [$layer]}' \
    <<<"$config" | store_blob "$layout" manifest.v1+json)
  jq -c --arg name "$name" '{schemaVersion: 2, manifests: [. + {annotations:
    {"io.containerd.image.name": $name, "org.opencontainers.image.ref.name": $name}}]}' \
    <<<"$manifest" >"$layout/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
  # Docker before 25 loads an image by this file alone.
  jq -sc --arg name "$name" 'map("blobs/" + (.digest | sub(":"; "/")))
    | [{Config: .[0], Layers: [.[1]], RepoTags: [$name]}]' <<<"$config $layer" >"$layout/manifest.json"
  pack_tree "$layout" blobs index.json manifest.json oci-layout >"$2"
}
