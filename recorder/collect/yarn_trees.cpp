#include "recorder/collect/yarn_trees.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/naming/classify.h"

namespace headroom {
namespace {

constexpr int64_t kLongestWaitForPidFilesMs = 500;
// The wall clock may have been set since a pid file was written.
constexpr int64_t kPidFileSlackMs = kMinuteMs;

}  // namespace

YarnTrees::YarnTrees(const CollectorOptions& options, std::string boot_key,
                     const CgroupSet& cgroups, Namer& namer, RecentlyExited& recently_exited)
    : proc_(options.host_root / "proc"),
      proc_is_kernel_(proc_.IsKernelFilesystem()),
      boot_key_(std::move(boot_key)),
      cgroups_(cgroups),
      namer_(namer),
      recently_exited_(recently_exited),
      files_(Directory(options.host_root), options.yarn_local_dirs) {}

void YarnTrees::Take(const Tick& tick, PendingBatch& pending) {
  FollowFiles(tick, pending.batch);
  const bool needs_scan = std::ranges::any_of(
      runs_, [](const auto& entry) { return entry.second.tree || entry.second.may_start; });
  const std::optional<ProcessTable> table = needs_scan ? ProcessTable::Scan(proc_) : std::nullopt;
  for (auto& [yarn_id, run] : runs_) {
    if (table && run.may_start) Start(yarn_id, run, *table, tick);
    if (run.tree) {
      run.needed_monotonic_ms = tick.time.monotonic_ms;
      table ? TakeOne(run, *table, tick, pending) : pending.Add(run.tree->profile, std::nullopt);
    }
    const std::optional<int64_t> exit_code = run.launch.exit_code;
    if (!run.tree && exit_code &&
        recently_exited_.OfferExitCode(run.container_id, *exit_code, pending.batch)) {
      run.container_id.clear();
    }
  }
  std::erase_if(runs_, [&](const auto& entry) {
    return tick.time.monotonic_ms - entry.second.needed_monotonic_ms > kLastWordMs;
  });
}

void YarnTrees::FollowFiles(const Tick& tick, Batch& batch) {
  const int64_t timeout_ms = std::min(kLongestWaitForPidFilesMs, tick.nominal_ms / 2);
  for (const auto& [yarn_id, launch] : files_.Read(timeout_ms)) {
    Run& run = runs_[yarn_id];
    if (run.launch.pid != launch.pid) {
      End(run, batch);
      // A run without a pid is a cgroup that was seen before its pid file.
      if (run.launch.pid != 0) run = {};
      run.launch = launch;
    }
    if (launch.exit_code) run.launch.exit_code = launch.exit_code;
    run.may_start = run.may_start && !launch.exit_code;
    run.needed_monotonic_ms = tick.time.monotonic_ms;
  }
  for (const auto& [yarn_id, container_id] : cgroups_.OfYarn()) {
    Run& run = runs_[yarn_id];
    End(run, batch);
    run.container_id = container_id;
    run.may_start = false;
    run.needed_monotonic_ms = tick.time.monotonic_ms;
  }
}

void YarnTrees::Start(const std::string& yarn_id, Run& run, const ProcessTable& table,
                      const Tick& tick) {
  run.may_start = table.IsUnreadable(run.launch.pid);
  const ProcessStat* root = table.Find(run.launch.pid);
  const std::optional<Classification> claim = Classify("hadoop-yarn/" + yarn_id);
  if (root == nullptr || root->has_exited() || !claim) return;
  const int64_t age_ms =
      tick.time.boot_ms - (std::min(root->start_ticks, INT64_MAX / 100) * kClockTickMs);
  const int64_t started_ms = tick.time.unix_ms - std::max<int64_t>(0, age_ms);
  // A process that is younger than the file has only been given the same pid.
  if (proc_is_kernel_ && started_ms > run.launch.written_ms + kPidFileSlackMs) return;

  const bool from_birth =
      age_ms >= 0 && age_ms <= tick.time.monotonic_ms - (tick.previous_us / 1000);
  run.container_id =
      StableHash(fmt::format("{} yarn {} {}", boot_key_, root->pid, root->start_ticks));
  Identity identity{.container_id = run.container_id, .memory_basis = "rss", .pid = root->pid};
  if (proc_is_kernel_ || from_birth) identity.started_ms = started_ms;
  run.tree = std::make_unique<Tree>(
      Tree{Profile(std::move(identity), claim->description),
           TreeSeries(proc_, {root->pid, root->start_ticks, from_birth}, tick.previous_us)});
}

void YarnTrees::TakeOne(Run& run, const ProcessTable& table, const Tick& tick,
                        PendingBatch& pending) {
  auto& [profile, series] = *run.tree;
  const TreeSeries::Taken taken =
      series.Take(table, tick.clock.Now(), tick.nominal_ms, *profile.limits());
  AddCrossings(taken.crossings, run.container_id, pending.batch);
  if (!taken.is_alive || (!series.tree().has_root() && run.launch.exit_code)) {
    End(run, pending.batch);
    return;
  }
  if (const FileText membership = proc_.Read(fmt::format("{}/cgroup", run.launch.pid));
      membership && series.tree().has_root()) {
    profile.SetParent(cgroups_.HolderOf(*membership));
  }
  profile.SetKernelLimits({.cores_per_vcore = tick.cores_per_vcore});
  pending.Add(profile, taken.sample);
  pending.batch.containers.back().processes = taken.processes;
  if (std::optional<LookupRequest> request = profile.TakeLookupRequest())
    namer_.Watch(std::move(*request));
}

void YarnTrees::End(Run& run, Batch& batch) {
  const std::unique_ptr<Tree> tree = std::move(run.tree);
  if (!tree) return;
  AddCrossings(tree->series.Close(batch.time), run.container_id, batch);
  LookupRequest request = tree->profile.CurrentLookupRequest();
  request.ended = true;
  namer_.Watch(std::move(request));
  recently_exited_.Add(std::move(tree->profile), {.exit_code = run.launch.exit_code}, batch);
}

std::string YarnTrees::HolderOf(int64_t pid) const {
  for (const auto& [yarn_id, run] : runs_) {
    if (run.tree && run.tree->series.tree().Holds(pid)) return run.container_id;
  }
  return "";
}

}  // namespace headroom
