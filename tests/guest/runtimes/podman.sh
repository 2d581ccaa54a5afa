# shellcheck shell=bash
# Podman with crun, with `podman inspect` and `podman stats` as the oracles.

podman_run() { podman run --detach --pull never --volume /cues:/cues "$@" >/dev/null; }

# podman_says JQ_ARRAY CONTAINER...
podman_says() { podman container inspect "${@:2}" | jq -r ".[] | $1 | join(\"|\")"; }

podman_use() {
  podman stats --no-stream --format '{{.ContainerStats.MemUsage}} {{.CPUNano}} {{.PIDs}}' web | {
    read -r memory_bytes cpu_ns tasks
    echo "$memory_bytes|$((cpu_ns / 1000000))|$tasks"
  }
}

podman_throttled_periods() {
  local own
  own=/proc/$(podman_says '[.State.Pid]' web)/root/sys/fs/cgroup
  [[ -e $own/cpu.stat ]] || own+=/cpu
  sed -n 's/^nr_throttled //p' "$own/cpu.stat"
}

podman_pod_members() {
  podman ps --all --pod --filter pod=cart --sort names --format '{{.Names}}|{{.PodName}}'
}

test_podman() {
  mkdir -p /etc/containers
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json
  printf '[engine]\nevents_logger = "file"\ninfra_image = "%s"\n' "$PAUSE_IMAGE" \
    >/etc/containers/containers.conf
  podman load --quiet --input /var/lib/images.tar >/dev/null
  make_cues web web-end web-greedy cart-app
  podman_run --name web --network none --memory 64m --cpus 0.5 --pids-limit 50 \
    --label team=payments "$IMAGE" load hold=20 burn await=web await=web-end exit=0
  podman_run --name web-greedy --network none --memory 32m --memory-swap 32m \
    "$IMAGE" load await=web-greedy spike
  podman pod create --name cart --infra-name cart-infra --network none >/dev/null
  podman_run --name cart-app --pod cart "$IMAGE" load await=cart-app exit=3
  cue web

  agree "Podman's name, image and label" \
    "select name, runtime_id, image, labels ->> 'team' from containers where name = 'web'" \
    podman_says '[.Name, .Id, .ImageName, .Config.Labels.team]' web
  agree "Podman's memory, CPU and task limits" \
    "$(newest web 'memory_limit_bytes, cpu_limit_cores, pids_limit')" \
    podman_says '.HostConfig | [.Memory, .NanoCpus / 1e9, .PidsLimit]' web
  # Podman 4.3 shows anonymous memory on cgroup v2, and all that is charged on v1.
  local memory=memory_usage_bytes
  [[ ! -e /sys/fs/cgroup/cgroup.controllers ]] || memory=memory_anon_bytes
  agree "Podman's memory, CPU time and tasks" "$(use_of web $memory)" podman_use
  agree "the throttled periods of crun's child cgroup" \
    "select cast(sum(cpu_throttled_periods) as int) from samples where name = 'web'" podman_throttled_periods
  agree "Podman's pod" \
    "select name, labels ->> 'pod' from containers where name glob 'cart*' order by 1" \
    podman_pod_members

  cue web-end
  cue web-greedy
  cue cart-app
  podman wait cart-app web web-greedy >/dev/null
  agree "Podman's exit codes" \
    "select name, exit_code from containers where name in ('cart-app', 'web', 'web-greedy') order by 1" \
    podman_says '[.Name, .State.ExitCode]' cart-app web web-greedy
  # Podman's own OOMKilled misses kills, so the kernel's log is the oracle for those.
  expect "Podman's end reasons" \
    "select name, end_reason from containers where runtime = 'podman' and name != 'cart-infra' order by 1" \
    'cart-app|failed' 'web|completed' 'web-greedy|oom_killed'
  expect "a kill in Podman" "$(kills_of 'web*')" 'web-greedy|1|own|32'
  podman container inspect cart-app web web-greedy >/out/podman.json
}
