# shellcheck shell=bash disable=SC2154
# Turns the guest into a server with headroom's unit and a container image.

IMAGE=lab.invalid/load:1
PAUSE_IMAGE=lab.invalid/pause:1

# Writes /var/lib/images.tar as `docker save` would. Both images are busybox and `load`.
make_images() (
  local program
  mkdir -p /var/lib/images/root/bin
  cd /var/lib/images || exit
  cp /bin/busybox /usr/local/bin/load root/bin
  for program in dd head sleep wc; do ln -s busybox "root/bin/$program"; done
  tar -C root -cf layer.tar .
  jq -n --arg layer "sha256:$(sha256sum layer.tar | cut -c 1-64)" '{architecture: "amd64",
    os: "linux", config: {Env: ["PATH=/bin"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >load.json
  jq '.config.Entrypoint = ["sleep", "1d"]' load.json >pause.json
  cat >manifest.json <<END
[{"Config": "load.json", "RepoTags": ["$IMAGE"], "Layers": ["layer.tar"]},
 {"Config": "pause.json", "RepoTags": ["$PAUSE_IMAGE"], "Layers": ["layer.tar"]}]
END
  tar -cf ../images.tar layer.tar ./*.json --transform 's|^\./||'
)

install_headroom() {
  mkdir -p /etc/headroom /etc/systemd/system /var/log/slurm
  touch /var/log/slurm/jobcomp
  printf '%s\n' 'interval = 2s' 'slurm-jobs = /var/log/slurm/jobcomp' >/etc/headroom/headroom.conf
  echo 'headroom:x:900:' >>/etc/group
  # The watchdog would end a recorder that a test has frozen.
  sed 's|@program@|/usr/local/bin/headroom|; s|@config_folder@|/etc/headroom|; /^WatchdogSec=/d' \
    headroom.service.in >/etc/systemd/system/headroom.service
}

set_up_server() {
  export PATH=/usr/local/bin:$PATH
  mkdir -p /usr/local/bin /etc/containerd /etc/cni/net.d
  mkdir -m 1777 /cues
  ln -sf "$PWD"/{headroom,kubelet} /usr/local/bin
  cp runtimes/load /usr/local/bin
  echo '127.0.0.1 localhost guest' >/etc/hosts
  : >/etc/resolv.conf
  # Slurm and the kubelet each want an address that is not loopback.
  ip link add node type veth peer name unused
  ip address add 198.51.100.1/32 dev node
  ip link set node up
  cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$PAUSE_IMAGE"
  disable_apparmor = true
  cni = { bin_dir = "/usr/lib/cni" }
  containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
END
  # Each pod gets one end of a veth pair, and the guest has no other network.
  echo '{"cniVersion": "0.4.0", "name": "pods", "type": "ptp",
         "ipam": {"type": "host-local", "subnet": "192.0.2.0/24"}}' >/etc/cni/net.d/pods.conf
  install_headroom
  make_images
  start_systemd
  systemctl start headroom dbus containerd
  await_fresh_tick
}

make_cues() { (cd /cues && mkfifo -m 666 "$@"); }
# Waits until a load has reached await=CUE, and lets it go on.
cue() { timeout "$patience_s" tee "/cues/$1" <<<go >/dev/null; }

await_fresh_tick() { eventually holds "select max(unix_ms) > $(date +%s%3N) from node_samples"; }
await_sample() { eventually holds "select count(*) > 0 from samples where name = '$1'"; }
# The query for some columns of a container's newest sample.
newest() { echo "select $2 from samples where name = '$1' order by unix_ms desc limit 1"; }
# The query for the OOM events of the containers whose names match.
kills_of() {
  echo "select name, detail ->> 'kills', detail ->> 'limit', (detail ->> 'memory_limit_bytes') >> 20
        from events where kind = 'oom_kill' and name glob '$1' order by name, unix_ms"
}
# A subquery for all of a container's CPU time, in whole milliseconds.
cpu_ms_of() {
  echo "(select cast(round(cpu_core_seconds * 1e6) as int) / 1000 from containers where name = '$1')"
}
# use_of NAME [MEMORY_COLUMN]: the query for its newest memory in bytes, its CPU time and its tasks.
use_of() { newest "$1" "cast(${2:-memory_bytes} as int), $(cpu_ms_of "$1"), cast(pids as int)"; }
