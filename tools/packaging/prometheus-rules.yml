# headroom's alerts for Prometheus, over the series of `/metrics` or `push`. docs/alerts.md tells
# where they differ. They need Prometheus 2.42 or later, and samples at most 30 s apart.
groups:
  - name: headroom
    interval: 15s
    rules:
      # Memory that cannot be dropped, as a share of the limit. The root cgroup is the node.
      - record: headroom:memory_ratio
        expr: |
          (
            (
              container_memory_rss + headroom_container_memory_shmem_bytes + container_memory_kernel_usage
                - headroom_container_memory_kernel_reclaimable_bytes
              or container_memory_rss + headroom_container_memory_shmem_bytes
              or container_memory_rss
            ) < container_memory_working_set_bytes
            or container_memory_working_set_bytes
          ) / headroom_container_memory_limit_bytes
          or container_memory_working_set_bytes{id="/"} / on (node) group_left machine_memory_bytes

      # Growth over each span counts if it is higher than before, goes on through all its thirds,
      # and will reach the limit within another such span.
      - record: headroom:memory_ratio:seconds_left
        labels: {span: 3m}
        expr: |
          (
            (1 - headroom:memory_ratio) / (deriv(headroom:memory_ratio[3m]) > 0)
            and headroom:memory_ratio > max_over_time(headroom:memory_ratio[1h] offset 2m)
            and deriv(headroom:memory_ratio[1m]) > 0.85 * deriv(headroom:memory_ratio[3m])
            and deriv(headroom:memory_ratio[1m] offset 1m) > 0.5 * deriv(headroom:memory_ratio[3m])
            and deriv(headroom:memory_ratio[1m] offset 2m) > 0.5 * deriv(headroom:memory_ratio[3m])
          ) < 180
      - record: headroom:memory_ratio:seconds_left
        labels: {span: 30m}
        expr: |
          (
            (1 - headroom:memory_ratio) / (deriv(headroom:memory_ratio[30m]) > 0)
            and headroom:memory_ratio > max_over_time(headroom:memory_ratio[1h] offset 20m)
            and deriv(headroom:memory_ratio[10m]) > 0.85 * deriv(headroom:memory_ratio[30m])
            and deriv(headroom:memory_ratio[10m] offset 10m) > 0.5 * deriv(headroom:memory_ratio[30m])
            and deriv(headroom:memory_ratio[10m] offset 20m) > 0.5 * deriv(headroom:memory_ratio[30m])
          ) < 1800
      - record: headroom:memory_ratio:seconds_left
        labels: {span: 6h}
        expr: |
          (
            (1 - headroom:memory_ratio) / (deriv(headroom:memory_ratio[6h]) > 0)
            and headroom:memory_ratio > max_over_time(headroom:memory_ratio[1h] offset 4h)
            and deriv(headroom:memory_ratio[2h]) > 0.85 * deriv(headroom:memory_ratio[6h])
            and deriv(headroom:memory_ratio[2h] offset 2h) > 0.5 * deriv(headroom:memory_ratio[6h])
            and deriv(headroom:memory_ratio[2h] offset 4h) > 0.5 * deriv(headroom:memory_ratio[6h])
          ) < 21600

      - alert: memory_limit_soon
        expr: |
          min without (span) (headroom:memory_ratio:seconds_left{id!="/"})
          and (headroom:memory_ratio > 0.9 or headroom:memory_ratio >= 0.8 and headroom:memory_ratio offset 30m)
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.node }} will reach its memory limit in about {{ $value | printf \"%.0f\" | humanizeDuration }}."

      - alert: node_memory_soon
        expr: |
          headroom:memory_ratio{id="/"} >= 0.95
          or headroom:memory_ratio{id="/"} >= 0.8 and ignoring (span) headroom:memory_ratio:seconds_left
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Node {{ $labels.node }} is running out of memory: {{ $value | humanizePercentage }} is in use."

      # A run that dies young has its kill in its first sample, where increase() would miss it.
      - alert: oom_kill
        expr: |
          sum by (node, name, workload, namespace, pod, container) (
            max_over_time(container_oom_events_total{id!="/"}[10m])
            - (container_oom_events_total offset 10m or 0 * max_over_time(container_oom_events_total[10m]))
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.node }} was hit by the OOM killer. Run `headroom why {{ $labels.name }}`."

      # No series has exit codes, so this counts the runs that began within 15 minutes.
      - alert: crash_loop
        expr: |
          count by (node, name, workload, namespace, pod, container) (
            max_over_time(container_start_time_seconds{runtime!~"process|slurm|yarn"}[15m]) > time() - 900
          ) >= 3
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.node }} started {{ $value }} times in 15m."

      - alert: throttled
        expr: |
          (rate(container_cpu_cfs_throttled_periods_total[5m]) >= 0.5)
          / rate(container_cpu_cfs_periods_total[5m]) >= 0.25
          and container_cpu_cfs_periods_total offset 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.node }} was throttled in {{ $value | humanizePercentage }} of its CPU periods over 5m."

      - alert: memory_pressure
        expr: rate(container_pressure_memory_waiting_seconds_total{id!="/"}[1m]) >= 0.2
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.node }} waited for memory {{ $value | humanizePercentage }} of the time over 1m."

      - alert: pids_limit_soon
        expr: |
          container_threads / (container_threads_max > 0) >= 0.8
          or increase(headroom_container_forks_refused_total[2m]) > 0
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.node }} is at or near its limit on tasks."

      # A node that pushes leaves no series behind, so this looks back for a day.
      - alert: recorder_stopped
        expr: |
          time() - max by (node) (max_over_time(headroom_last_sample_timestamp_seconds[1d]))
          > clamp_min(3 * max by (node) (max_over_time(headroom_interval_seconds[1d])), 60) + 30
        labels: {severity: critical}
        annotations:
          summary: "Node {{ $labels.node }} has not been recorded for {{ $value | humanizeDuration }}."
