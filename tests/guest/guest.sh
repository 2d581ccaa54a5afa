# shellcheck shell=bash
# A QEMU guest, for scripts to source at the checkout's top, after packages.sh.
# It has no network, sees this machine's files read-only, and needs no KVM.

GUEST_CACHE=$PWD/build/guest
# In the order of loading.
GUEST_MODULES=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs
  fscache 9pnet 9pnet_virtio 9p virtio_blk veth overlay)

download_for_guest() {
  local kernel plan missing
  kernel=$(apt-cache depends linux-image-amd64 2>/dev/null |
    sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p') && [[ $kernel ]] || return
  plan=$(apt-get install --simulate --no-install-recommends "${GUEST_ONLY_PACKAGES[@]}") || return
  mapfile -t missing < <(sed -n 's/^Inst \([^ ]*\).*/\1/p' <<<"$plan")
  download_packages "$kernel" "${missing[@]}"
}

# The packages are unpacked and not installed, so that this machine gains no kernel and no daemon.
fill_guest_cache() (
  local package link module patterns=()
  [[ $(cat "$GUEST_CACHE/holds" 2>/dev/null) != "${GUEST_ONLY_PACKAGES[*]} ${GUEST_MODULES[*]}" ]] ||
    exit 0
  echo "Unpacking Debian's kernel and ${GUEST_ONLY_PACKAGES[*]} into $GUEST_CACHE" >&2
  rm -rf "$GUEST_CACHE"
  mkdir -p "$GUEST_CACHE/modules"
  cd "$GUEST_CACHE" || exit
  download_for_guest || { update_package_lists && download_for_guest; }
  for module in "${GUEST_MODULES[@]}"; do patterns+=("*/$module.ko"); done
  dpkg --fsys-tarfile linux-image-*.deb |
    tar -x -C modules --transform 's|.*/||' --wildcards '*/vmlinuz-*' "${patterns[@]}"
  mv modules/vmlinuz-* vmlinuz
  rm linux-image-*.deb
  for link in bin sbin lib; do
    mkdir -p "programs/usr/$link"
    ln -s "usr/$link" programs
  done
  for package in ./*.deb; do
    dpkg --fsys-tarfile "$package" | tar -x -C programs --keep-directory-symlink
  done
  rm ./*.deb
  echo "${GUEST_ONLY_PACKAGES[*]} ${GUEST_MODULES[*]}" >holds
)

# make_initrd FOLDER SHARED_FOLDER COMMAND...: writes it to standard output.
make_initrd() {
  local root=$1 shared=$2
  shift 2
  cp -r /bin/busybox tests/guest/init "$GUEST_CACHE/modules" "$root"
  echo "${GUEST_MODULES[*]}" >"$root/modules/order"
  echo "$shared" >"$root/shared"
  echo "${*@Q}" >"$root/job"
  (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0)
}

# run_in_guest SHARED_FOLDER COMMAND...: prints what the command prints, and fails if it does or
# after GUEST_TIMEOUT_S. The guest has /usr, and the folder at the same absolute path. What it
# writes to /out is kept in the folder GUEST_OUTPUT. With GUEST_CGROUP=v1, systemd mounts cgroup v1.
run_in_guest() (
  local shared=$1 timeout_s=${GUEST_TIMEOUT_S:-600} scratch output status=0
  local kernel_options="console=ttyS0 quiet no_timer_check panic=-1 mitigations=off"
  kernel_options+=" cryptomgr.notests log_buf_len=1M"
  [[ ${GUEST_CGROUP:-v2} == v2 ]] || kernel_options+=" systemd.unified_cgroup_hierarchy=0"
  local share=security_model=none,readonly=on,multidevs=remap
  install_packages "${GUEST_PACKAGES[@]}"
  fill_guest_cache
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  output=${GUEST_OUTPUT:-$scratch/out}
  mkdir -p "$scratch/root" "$output"
  make_initrd "$scratch/root" "$@" >"$scratch/initrd"
  # The kernel has the first serial port, so that its account of an OOM kill stays out of the way.
  timeout --foreground "$timeout_s" qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 3072 \
    -nic none -display none -monitor none -no-reboot \
    -serial "file:$scratch/console" -serial stdio -serial "file:$scratch/status" \
    -kernel "$GUEST_CACHE/vmlinuz" -initrd "$scratch/initrd" \
    -append "$kernel_options" \
    -drive if=virtio,driver=null-co,read-zeroes=on,size=64M \
    -virtfs "local,path=/usr,mount_tag=usr,$share" \
    -virtfs "local,path=$GUEST_CACHE/programs/usr,mount_tag=programs,$share" \
    -virtfs "local,path=${output//,/,,},mount_tag=out,security_model=none" \
    -virtfs "local,path=${shared//,/,,},mount_tag=shared,$share" </dev/null || status=$?
  # QEMU's exit status is not the job's.
  [[ $status != 0 || $(cat "$scratch/status") != 0 ]] || exit 0
  ((status != 124)) || echo "The guest did not finish within $timeout_s s." >&2
  echo "The job in the guest failed. The guest's console ended with:" >&2
  tail -n 20 "$scratch/console" >&2
  exit 1
)
