rule_files: [../../tools/packaging/prometheus-rules.yml]
evaluation_interval: 15s
tests:
  - name: a leak is announced, and cache, a warm-up and a sawtooth are not
    interval: 30s
    input_series:
      - {series: 'container_memory_rss{name="leak",node="n"}', values: 500+2x240}
      - {series: 'headroom_container_memory_shmem_bytes{name="leak",node="n"}', values: 100x240}
      - {series: 'container_memory_working_set_bytes{name="leak",node="n"}', values: 620+2x240}
      - {series: 'headroom_container_memory_limit_bytes{name="leak",node="n"}', values: 1000x240}
      - {series: 'container_memory_rss{name="cache",node="n"}', values: 100x240}
      - {series: 'container_memory_working_set_bytes{name="cache",node="n"}', values: 600+2x199 999x40}
      - {series: 'headroom_container_memory_limit_bytes{name="cache",node="n"}', values: 1000x240}
      - {series: 'container_memory_working_set_bytes{name="warm",node="n"}', values: 0+22x40 880x200}
      - {series: 'headroom_container_memory_limit_bytes{name="warm",node="n"}', values: 1000x240}
      - series: 'container_memory_working_set_bytes{name="saw",node="n"}'
        values: 500+13x30 500+13x30 500+13x30 500+13x30 500+13x30 500+13x30 500+13x30
      - {series: 'headroom_container_memory_limit_bytes{name="saw",node="n"}', values: 1000x240}
    promql_expr_test:
      - expr: count by (name) (count_over_time(ALERTS[2h]))
        eval_time: 100m
        exp_samples: [{labels: '{name="leak"}', value: 1}]
    alert_rule_test:
      - {alertname: memory_limit_soon, eval_time: 45m}
      - alertname: memory_limit_soon
        eval_time: 80m
        exp_alerts:
          - exp_labels: {name: leak, node: n, severity: critical}
            exp_annotations: {summary: leak on n will reach its memory limit in about 20m 0s.}

  - name: a node that fills up and then stops
    interval: 30s
    input_series:
      - {series: 'container_memory_working_set_bytes{id="/",node="n"}', values: 500x20 960x20}
      - {series: 'machine_memory_bytes{node="n"}', values: 1000x40}
      - {series: 'headroom_last_sample_timestamp_seconds{node="n"}', values: 0+30x40}
      - {series: 'headroom_interval_seconds{node="n"}', values: 5x40}
    alert_rule_test:
      - {alertname: node_memory_soon, eval_time: 9m}
      - {alertname: recorder_stopped, eval_time: 21m}
      - alertname: node_memory_soon
        eval_time: 15m
        exp_alerts:
          - exp_labels: {id: /, node: n, severity: critical}
            exp_annotations: {summary: "Node n is running out of memory: 96% is in use."}
      - alertname: recorder_stopped
        eval_time: 50m
        exp_alerts:
          - exp_labels: {node: n, severity: critical}
            exp_annotations: {summary: Node n has not been recorded for 30m 0s.}

  - name: runs that die young are one alert of each kind, which resolves
    interval: 1m
    input_series:
      - {series: 'container_oom_events_total{name="web",node="n",container_id="1"}', values: 1 stale}
      - {series: 'container_oom_events_total{name="web",node="n",container_id="2"}', values: _ 0 1 stale}
      - {series: 'container_oom_events_total{name="calm",node="n",container_id="4"}', values: 0x40}
      - {series: 'container_start_time_seconds{name="web",node="n",container_id="1"}', values: 0 stale}
      - {series: 'container_start_time_seconds{name="web",node="n",container_id="2"}', values: _ 60 60 stale}
      - {series: 'container_start_time_seconds{name="web",node="n",container_id="3"}', values: _x3 180x40}
    alert_rule_test:
      - alertname: oom_kill
        eval_time: 1m
        exp_alerts: &killed
          - exp_labels: {name: web, node: n, severity: critical}
            exp_annotations: {summary: web on n was hit by the OOM killer. Run `headroom why web`.}
      - {alertname: oom_kill, eval_time: 11m, exp_alerts: *killed}
      - {alertname: oom_kill, eval_time: 13m}
      - {alertname: crash_loop, eval_time: 2m}
      - alertname: crash_loop
        eval_time: 4m
        exp_alerts:
          - exp_labels: {name: web, node: n, severity: critical}
            exp_annotations: {summary: web on n started 3 times in 15m.}
      - {alertname: crash_loop, eval_time: 30m}

  - name: strain
    interval: 30s
    input_series:
      - {series: 'container_cpu_cfs_periods_total{name="api",node="n"}', values: 0+300x40}
      - {series: 'container_cpu_cfs_throttled_periods_total{name="api",node="n"}', values: 0+150x40}
      - {series: 'container_cpu_cfs_periods_total{name="idle",node="n"}', values: 0+2x40}
      - {series: 'container_cpu_cfs_throttled_periods_total{name="idle",node="n"}', values: 0+1x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{name="api",node="n"}', values: 0+9x40}
      - {series: 'container_threads{name="api",node="n"}', values: 10x10 85x30}
      - {series: 'container_threads_max{name="api",node="n"}', values: 100x40}
    alert_rule_test:
      - {alertname: throttled, eval_time: 4m}
      - {alertname: pids_limit_soon, eval_time: 4m}
      - alertname: throttled
        eval_time: 10m
        exp_alerts:
          - exp_labels: &api {name: api, node: n, severity: warning}
            exp_annotations: {summary: api on n was throttled in 50% of its CPU periods over 5m.}
      - alertname: memory_pressure
        eval_time: 10m
        exp_alerts:
          - exp_labels: *api
            exp_annotations: {summary: api on n waited for memory 30% of the time over 1m.}
      - alertname: pids_limit_soon
        eval_time: 10m
        exp_alerts:
          - exp_labels: *api
            exp_annotations: {summary: api on n is at or near its limit on tasks.}
