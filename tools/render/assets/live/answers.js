// The server's answers, as tools/reports/web_views.cpp and the commands write them.

/** @import {Figure} from "../format.js" */

/**
 * @typedef {{node: string, state: "sampled" | "stopped" | "ahead", last_sample_ms: number}} RecordedNode
 * @typedef {{file: string, reason: string, changed_ms: Figure, nodes: RecordedNode[]}} UnreadableFile
 * @typedef {{from_ms: number, to_ms: number, at_ms: number, is_recording: boolean,
 *            missing_nodes: RecordedNode[], unreadable_files: UnreadableFile[]}} Recorders
 *   `at_ms` is the period's end, or the newest sample if that is earlier.
 *
 * @typedef {{workload: string, scope?: Record<string, string>}} WorkloadName
 * @typedef {{unix_ms: number, duration_ms: number, kind: string, is_routine: boolean, node: string,
 *            is_fatal_kill: boolean, text: string, earlier?: number,
 *            run?: WorkloadName & {id: string, name: string}}} PageEvent
 * @typedef {{recorders: Recorders, not_found?: string, events: PageEvent[], events_left_out: number}} View
 *   With `not_found`, a view has only its `recorders`.
 *
 * @typedef {{id: string, unix_ms: number, brief: string, is_abnormal: boolean}} Ending
 * @typedef {{id: string, name: string, node: string, state: "running" | "exited" | "unknown",
 *            memory_limit_bytes: Figure, memory_limit_state: string, cpu_limit_cores: Figure,
 *            cpu_limit_state: string, ending?: Ending}} Run
 * @typedef {Run & WorkloadName & {group: string, memory_bytes: Figure, cpu_cores: Figure,
 *            parent_id?: string, earlier_runs?: number,
 *            last_death?: Ending}} ContainerRow
 * @typedef {RecordedNode & Record<"memory_bytes" | "total_memory_bytes" | "cpu_cores" |
 *            "total_cpu_cores" | "allocated_memory_bytes" | "allocatable_memory_bytes" |
 *            "allocated_vcores" | "total_vcores", Figure> & {running: number}} NodeRow
 * @typedef {View & {containers: ContainerRow[], containers_left_out: number, nodes: NodeRow[],
 *            label_keys: string[]}} Overview
 * @typedef {[id: string, memory_max_bytes: Figure, cpu_max_cores: Figure, throttled_ratio: Figure]} Peak
 *
 * @typedef {{step_ms: number, times_ms: number[], columns: Record<string, Figure[] | undefined>}} Steps
 * @typedef {Run & {image: string, runtime: string, started_ms: Figure, known_until_ms: number,
 *            memory_max_bytes: Figure}} WorkloadRun
 * @typedef {View & {runs: WorkloadRun[], runs_left_out: number, replicas: number,
 *            labels: Record<string, string>, charts: Steps}} Workload
 * @typedef {WorkloadName & {title: string, values: Figure[]}} Holder  The rest has no workload.
 * @typedef {View & {charts: Steps, memory_holders: Holder[], cpu_holders: Holder[]}} NodeHistory
 *
 * @typedef {{kind: string, severity: string, state: string, node: string, name: string | null,
 *            workload: string | null, container_id: string | null, from: string,
 *            to: string | null, text: string}} Alert
 * @typedef {{process: string | null, pid: Figure, count: number, memory_bytes: Figure,
 *            cpu_cores: Figure}} ProcessRow
 * @typedef {{abnormal: boolean, findings: string[], processes: ProcessRow[],
 *            neighbours: {name: string, workload: string, node: string, container_id: string,
 *                         memory_growth_bytes: number}[]}} Why
 * @typedef {{scope: string | null, reason: string, backtest_failed: boolean} & Record<`${"" | "current_"}${
 *            "memory_limit_bytes" | "memory_request_bytes" | "cpu_request_cores" | "cpu_limit_cores"}`,
 *            Figure>} Advised
 */

export {};
