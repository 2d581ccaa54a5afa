# shellcheck shell=bash
# Slurm on one node. The oracle is its controller, through scontrol: headroom reads the completion log.

start_slurm() {
  local program plugin=v1
  [[ ! -e /sys/fs/cgroup/cgroup.controllers ]] || plugin=v2
  mkdir -p /etc/{munge,slurm} /run/munge /var/{lib,log}/munge /var/spool/slurm{d,ctld}
  for program in slurmctld slurmd slurmstepd; do ln -sf "$program-wlm" "/usr/sbin/$program"; done
  echo 'alice:x:1000:1000::/tmp:/bin/sh' >>/etc/passwd
  echo 'alice:x:1000:' >>/etc/group
  (umask 077 && head -c 128 /dev/urandom >/etc/munge/munge.key)
  cat >/etc/slurm/slurm.conf <<END
ClusterName=lab
SlurmctldHost=guest(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
MailProg=/bin/true
MessageTimeout=100
BatchStartTimeout=100
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobCompType=jobcomp/filetxt
JobCompLoc=/var/log/slurm/jobcomp
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
FirstJobId=100
NodeName=guest NodeAddr=127.0.0.1 CPUs=2 Sockets=1 CoresPerSocket=2 RealMemory=2000
PartitionName=short Nodes=guest Default=YES
PartitionName=long Nodes=guest
END
  printf '%s\n' "CgroupPlugin=cgroup/$plugin" Constrain{Cores,RAMSpace,SwapSpace}=yes \
    >/etc/slurm/cgroup.conf
  munged --force
  systemd-run --quiet --unit controller slurmctld -D
  systemd-run --quiet --unit compute --property Delegate=yes slurmd -D
  eventually node_is_idle
}

node_is_idle() { [[ $(timeout 30 sinfo --noheader --partition short --format %t) == idle ]]; }

# submit NAME 'STEP...' [OPTION...]: prints the job's number.
submit() {
  setpriv --reuid 1000 --regid 1000 --clear-groups sbatch --parsable --job-name "$1" --chdir /tmp \
    --output /dev/null --mem 50M --wrap "exec load $2" "${@:3}"
}

# slurm_says JQ_FILTER [JOB]: a line for each job, from an object of the fields that scontrol shows.
slurm_says() {
  scontrol --oneliner show job "${@:2}" |
    jq -Rr '[scan("(\\S+?)=(\\S*)") | {(.[0]): (.[1] | select(. != "(null)") // "")}] | add | '"$1"' | join("|")' |
    sort
}

# sstat's figures are far from the kernel's, so use is compared with the job's cgroup.
job_cpu_ms() {
  local folder usec
  folder=$(find /sys/fs/cgroup -name "job_$1")
  read -r _ usec <"$folder/cpu.stat"
  echo $((usec / 1000))
}

job_is_gone() { [[ -z $(find /sys/fs/cgroup -name "job_$1") ]]; }
signal_recorder() { systemctl kill --signal "$1" headroom; }

test_slurm() {
  local train sweep healthy greedy
  start_slurm
  make_cues train train-end sweep-{1,2} sweep-end-{1,2} healthy greedy
  train=$(submit train 'hold=20 burn await=train await=train-end exit=3' --account physics \
    --partition long --mem 200M --cpus-per-task 2)
  cue train
  agree "a job's memory and CPUs" \
    "$(newest "job_$train" "(allocated_memory_bytes >> 20) || 'M', cast(allocated_vcores as int)")" \
    slurm_says '[.MinMemoryNode, .NumCPUs]' "$train"
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    agree "a job's CPU time" "select $(cpu_ms_of "job_$train")" job_cpu_ms "$train"
  fi
  cue train-end

  # shellcheck disable=SC2016
  sweep=$(submit sweep 'await=sweep-$SLURM_ARRAY_TASK_ID await=sweep-end-$SLURM_ARRAY_TASK_ID' --array 1-2)
  cue sweep-1
  cue sweep-2
  await_fresh_tick
  cue sweep-end-1
  scancel "${sweep}_2"

  # The healthy job is the nearer to its limit, and both end between the same two ticks.
  healthy=$(submit healthy 'hold=35 await=healthy')
  greedy=$(submit greedy 'await=greedy spike')
  eventually holds "select count(*) > 0 from samples where name = 'job_$healthy' and memory_bytes > 35 << 20"
  await_sample "job_$greedy"
  signal_recorder STOP
  cue healthy
  cue greedy
  eventually job_is_gone "$healthy"
  eventually job_is_gone "$greedy"
  signal_recorder CONT
  expect "only the killed one of two jobs that end together has a kill" "$(kills_of 'job_*')" \
    "job_$greedy|1|own|50"

  agree "Slurm's names, accounts, partitions and array tasks" \
    "select name, workload, labels ->> 'account', labels ->> 'partition', labels ->> 'array_task'
     from containers where runtime = 'slurm' order by 1" \
    slurm_says '["job_" + .JobId, (.UserId | sub("\\(.*"; "")) + "/" + .JobName, .Account, .Partition,
                 if .ArrayJobId then .ArrayJobId + "_" + .ArrayTaskId else "" end]'
  agree "Slurm's states and end reasons" \
    "select name, labels ->> 'state', end_reason from containers where runtime = 'slurm' order by 1" \
    slurm_says '["job_" + .JobId, .JobState, (.JobState | ascii_downcase | sub("out_of_memory"; "oom_killed"))]'
  # For a signal Slurm gives 0:SIGNAL, and for an OOM kill a signal that does not exist.
  agree "Slurm's exit codes" \
    "select name, exit_code || ':0' from containers
     where runtime = 'slurm' and end_reason in ('completed', 'failed') order by 1" \
    slurm_says 'select(.JobState | IN("COMPLETED", "FAILED")) | ["job_" + .JobId, .ExitCode]'
  headroom efficiency --db /var/lib/headroom/headroom.db --filter runtime=slurm | tee /out/efficiency.txt
  scontrol show job >/out/slurm.txt
  cp /var/log/slurm/jobcomp /out
  systemctl stop controller compute
}
