# shellcheck shell=bash
# A standalone kubelet on containerd, with its /pods and /stats/summary as the oracles.
# headroom gets no flag for it.

# container NAME RESOURCES STEP...
container() {
  jq -n --arg name "$1" --arg image "$IMAGE" '{$name, $image, imagePullPolicy: "Never",
    command: (["load"] + $ARGS.positional), volumeMounts: [{name: "cues", mountPath: "/cues"}],
    resources: '"$2}" --args "${@:3}"
}

# pod NAME RESTART_POLICY, with its containers on standard input. The kubelet adds -guest to the name.
pod() {
  jq -s --arg name "$1" --arg restartPolicy "$2" '{apiVersion: "v1", kind: "Pod",
    metadata: {$name, namespace: "shop"}, spec: {$restartPolicy, dnsPolicy: "Default", containers: .,
    volumes: [{name: "cues", hostPath: {path: "/cues"}}]}}' >"/etc/kubernetes/pods/$1.json"
}

start_kubelet() {
  cat >/etc/kubernetes/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
readOnlyPort: 10255
tlsCertFile: /etc/kubernetes/tls.pem
tlsPrivateKeyFile: /etc/kubernetes/tls.pem
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: systemd
staticPodPath: /etc/kubernetes/pods
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
resolvConf: ""
runtimeRequestTimeout: 5m
kubeReserved: {cpu: 200m, memory: 512Mi}
END
  # Left to itself it makes RSA keys, which is slow under emulation.
  openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
    -subj /CN=guest -keyout /dev/stdout 2>/dev/null | cat >/etc/kubernetes/tls.pem
  ctr --namespace k8s.io images import /var/lib/images.tar >/dev/null
  systemd-run --quiet --unit kubelet kubelet --config /etc/kubernetes/kubelet.yaml \
    --node-ip 198.51.100.1
}

# The DaemonSet's pod with its own image, but without the API server.
start_recorder_pod() {
  ctr --namespace k8s.io images import image.tar >/dev/null
  jq 'select(.kind == "DaemonSet").spec.template.spec | del(.serviceAccountName)
    | (.volumes[] | select(.name == "data").hostPath.path) += "-pod"
    | .containers[0].args -= ["--kubernetes-api", "in-cluster"]
    | {apiVersion: "v1", kind: "Pod", metadata: {name: "headroom", namespace: "shop"},
       spec: (.dnsPolicy = "Default")}' daemonset.json >/etc/kubernetes/pods/headroom.json
}

# What `kubectl exec` does.
in_recorder_pod() {
  ctr --namespace k8s.io tasks exec --exec-id "exec-$SRANDOM" \
    "$(sql "select runtime_id from containers where name = 'shop/headroom-guest/headroom'")" "$@"
}

verdict_in_recorder_pod() {
  in_recorder_pod headroom sql --format csv \
    "select name || '|' || end_reason from containers where name = '$1' and state = 'exited'" | tr -d '\r' | tail -n 1
}

ask_kubelet() { curl --silent --fail --max-time 60 "127.0.0.1:10255/$1"; }

# kubelet_says JQ_ARRAY: a line for each container, from its spec and status merged.
kubelet_says() {
  ask_kubelet pods | jq -r '
    def bytes: if . then rtrimstr("Mi") | tonumber * 1048576 else 0 end;
    def millicores: if . then rtrimstr("m") | tonumber else 0 end;
    .items[] | . as $pod | .spec.containers + .status.containerStatuses | group_by(.name)[]
    | .[1] + .[0] | ["shop/\($pod.metadata.name)/\(.name)"] + ('"$1"') | join("|")' | sort
}

kubelet_holds() {
  kubelet_says 'select(.state.terminated | not).resources.requests | [(.memory | bytes), (.cpu | millicores)]' |
    jq -Rrs '[splits("\n") | select(. != "") | split("|")[1:] | map(tonumber)] | transpose | map(add) + [1.8] | join("|")'
}

kubelet_use() {
  ask_kubelet 'stats/summary?only_cpu_and_memory=true' | jq -r '
    .pods[] | select(.podRef.name == "db-guest").containers[]
    | "\(.memory.workingSetBytes)|\(.memory.rssBytes)|\(.cpu.usageCoreNanoSeconds / 1e6 | floor)"'
}

kubelet_memory() { kubelet_use | cut -d '|' -f 1,2; }

has_restarted() { kubelet_says '[.restartCount, .started]' | grep -qx "$1|$2|true"; }

test_kubelet() {
  local runs="(select * from containers where runtime = 'kubernetes' and not pause)"
  local db=shop/db-guest/main of_pod=/var/lib/headroom-pod/headroom.db exits
  mkdir -p /etc/kubernetes/pods
  make_cues db leaky export duo
  container main '{requests: {cpu: "100m", memory: "48Mi"}, limits: {cpu: "500m", memory: "128Mi"}}' \
    hold=20 burn await=db idle | pod db Always
  container main '{requests: {cpu: "20m", memory: "32Mi"}, limits: {memory: "48Mi"}}' \
    runs=1:leaky await=leaky leak | pod leaky Always
  container main '{limits: {memory: "32Mi"}}' runs=3:boom spike | pod boom Always
  container main '{}' await=export exit=3 | pod export Never
  {
    container app '{limits: {memory: "40Mi"}}' runs=1:duo await=duo spike
    container side '{limits: {memory: "32Mi"}}' idle
  } | pod duo Always
  start_kubelet

  cue db
  await_sample shop/leaky-guest/main
  cue leaky
  await_sample shop/export-guest/main
  cue export
  agree "the kubelet's working set, RSS and CPU time" \
    "$(newest $db "cast(memory_bytes as int), cast(memory_anon_bytes as int), $(cpu_ms_of $db)")" \
    kubelet_use
  # The pod's cgroup has the same limit and also holds the pause container, so it is the one that fills.
  expect "a slow leak in a pod of one container is killed at its own limit" \
    "$(kills_of 'shop/leaky*')" 'shop/leaky-guest/main|1|own|48'
  eventually has_restarted shop/boom-guest/main 3
  expect "each death of a crash loop is one kill" "$(kills_of 'shop/boom*')" \
    shop/boom-guest/main'|1|own|32'{,,}

  start_recorder_pod
  database=$of_pod await_sample shop/duo-guest/app
  await_sample shop/duo-guest/app
  systemctl stop headroom
  cue duo
  eventually has_restarted shop/duo-guest/app 1
  systemctl start headroom
  expect "a kill while no recorder ran is picked up" "$(kills_of 'shop/duo*')" \
    'shop/duo-guest/app|1|own|40'
  database=$of_pod expect "the DaemonSet's pod reads the kernel's log" \
    "select name, detail ->> 'evidence' from events where kind = 'oom_kill' and name glob 'shop/duo*'" \
    'shop/duo-guest/app|kernel_log'
  database=$of_pod expect "it finds each pod's traffic on its pause container" \
    "select distinct labels ->> 'container' from samples
     where name glob 'shop/*' and net_rx_bytes_per_s is not null" POD
  database=$of_pod agree "the image's program has the kubelet's working set and RSS" \
    "$(newest $db 'cast(memory_bytes as int), cast(memory_anon_bytes as int)')" kubelet_memory
  agree "a command in the pod gives the service's account of that kill" \
    "select name, end_reason from containers where name = 'shop/duo-guest/app' and state = 'exited'" \
    verdict_in_recorder_pod shop/duo-guest/app

  agree "the kubelet's limits and requests" \
    "select name, coalesce(memory_request_bytes, 0), cast(round(coalesce(cpu_request_cores, 0) * 1000) as int),
       iif(memory_limit_state = 'set', memory_limit_bytes, 0),
       iif(cpu_limit_state = 'set', cast(cpu_limit_cores * 1000 as int), 0)
     from limits where name glob 'shop/*' and not pause and valid_to is null order by 1" \
    kubelet_says 'select(.state.running).resources
                  | [(.requests, .limits) | (.memory | bytes), (.cpu | millicores)]'
  agree "the kubelet's requests in all, of 2 CPUs less those reserved" \
    "select cast(allocated_memory_bytes as int), cast(round(allocated_vcores * 1000) as int), total_vcores
     from node_samples order by unix_ms desc limit 1" kubelet_holds
  agree "the kubelet's restart counts, and a run for each" \
    "select name, max(restart_count), count(*) from $runs group by 1 order by 1" \
    kubelet_says '[.restartCount, .restartCount + 1]'
  # The kubelet may remove a dead container once its successor runs, and then has no code either.
  exits=$(kubelet_says '(.state.terminated // .lastState.terminated // empty)
                        | [(.containerID | ltrimstr("containerd://")), .exitCode]')
  expect "the kubelet's last exit codes" \
    "select name, runtime_id, exit_code from $runs where instr('$exits', runtime_id) order by 1" \
    "$exits"
  # containerd reports some OOM kills as plain errors, so the kernel's log is the oracle for those.
  expect "the pods' end reasons" \
    "select name, end_reason, count(*) from $runs where state = 'exited' group by 1, 2 order by 1" \
    'shop/boom-guest/main|oom_killed|3' 'shop/duo-guest/app|oom_killed|1' \
    'shop/export-guest/main|failed|1' 'shop/leaky-guest/main|oom_killed|1'
  ask_kubelet pods >/out/pods.json
}
