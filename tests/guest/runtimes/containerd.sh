# shellcheck shell=bash
# Plain containerd, with ctr as the oracle.

ctr_run() {
  ctr run --detach --null-io --mount type=bind,src=/cues,dst=/cues,options=rbind:rw "$@"
}

ctr_limits() {
  ctr containers info plain | jq -r '[.ID, .Spec.linux.resources.memory.limit,
    (.Spec.linux.resources.cpu | .quota / .period)] | join("|")'
}

ctr_use() {
  ctr tasks metrics --format json plain | jq -r '
    if .cpu.usage_usec then [.memory.usage - (.memory.inactive_file // 0), .cpu.usage_usec / 1e3]
    else [.memory.usage.usage - (.memory.total_inactive_file // 0), .cpu.usage.total / 1e6] end
    + [.pids.current] | map(floor) | join("|")'
}

test_containerd() {
  ctr images import /var/lib/images.tar >/dev/null
  make_cues plain plain-greedy
  ctr_run --memory-limit $((64 << 20)) --cpus 0.5 "$IMAGE" plain load hold=20 burn await=plain idle
  ctr_run --memory-limit $((32 << 20)) "$IMAGE" plain-greedy load await=plain-greedy spike
  cue plain

  agree "ctr's name and limits" "$(newest plain 'name, memory_limit_bytes, cpu_limit_cores')" ctr_limits
  agree "ctr's memory, CPU time and tasks" "$(use_of plain)" ctr_use

  await_sample plain-greedy
  cue plain-greedy
  expect "a kill in plain containerd" "$(kills_of 'plain*')" 'plain-greedy|1|own|32'
  ctr tasks delete --force plain plain-greedy 2>/dev/null
  expect "ctr's containers end" \
    "select name, runtime, state, oom_killed from containers where name glob 'plain*' order by 1" \
    'plain|containerd|exited|0' 'plain-greedy|containerd|exited|1'
}
