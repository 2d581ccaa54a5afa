#include "recorder/collect/collector.h"

#include <algorithm>
#include <map>

#include "recorder/collect/reservations.h"

namespace headroom {
namespace {

constexpr int64_t kLongestWaitForNamesMs = 50;

}  // namespace

Collector::Collector(CollectorOptions options, const Clock& clock)
    : options_(std::move(options)),
      clock_(clock),
      host_root_(options_.host_root),
      node_name_(options_.node_name.empty() ? ReadHostName(host_root_) : options_.node_name),
      boot_id_(ReadBootId(host_root_)),
      node_reader_(host_root_),
      namer_(host_root_, node_name_, options_.naming),
      cgroups_(options_, BootKey(boot_id_, node_name_), node_reader_.disks(), namer_,
               recently_exited_) {
  if (options_.yarn_local_dirs.empty()) return;
  yarn_trees_.emplace(options_, BootKey(boot_id_, node_name_), cgroups_, namer_, recently_exited_);
}

void Collector::Resume(Resumption resumption) {
  if (resumption.boot_id != boot_id_) {
    resumption.kernel_log_sequence.reset();
    resumption.open_runs.clear();
  }
  cgroups_.Resume(resumption);
  resumed_from_ = std::move(resumption);
}

Resumption Collector::Handover() const {
  if (!last_tick_ms_) return resumed_from_;
  return {last_tick_ms_, last_tick_ms_, boot_id_, kill_log().sequence(), cgroups_.OpenRuns()};
}

int64_t Collector::PreviousTickUs(const Instant& now) {
  const int64_t now_us = now.monotonic_ms * 1000;
  int64_t reach_ms = options_.interval_ms;
  if (const auto newest_ms = resumed_from_.newest_sample_ms;
      newest_ms && *newest_ms < now.unix_ms) {
    reach_ms = std::min(reach_ms, now.unix_ms - *newest_ms);
  }
  return std::exchange(previous_tick_us_, now_us).value_or(now_us - (reach_ms * 1000));
}

void Collector::Prepare() {
  const NodeReading reading = node_reader_.Read();
  capacity_ = CapacityOf(reading, options_.node_grant, namer_.node_grant(), capacity_);
  cgroups_.Prepare({.clock = clock_,
                    .time = clock_.Now(),
                    .nominal_ms = options_.interval_ms,
                    .machine_cpus = reading.cpus,
                    .cores_per_vcore = capacity_.cores_per_vcore()},
                   reading);
}

Batch Collector::TakeTick() {
  const int64_t began_us = clock_.MonotonicUs();
  const Instant now = clock_.Now();
  last_tick_ms_ = now.unix_ms;
  // Taken before the cgroups are listed, so that each of these runs is seen there or is gone.
  std::vector<FinishedRun> finished = namer_.TakeFinishedRuns();
  const NodeReading reading = node_reader_.Read();
  capacity_ = CapacityOf(reading, options_.node_grant, namer_.node_grant(), capacity_);
  const Tick tick{clock_,
                  now,
                  options_.interval_ms,
                  PreviousTickUs(now),
                  reading.cpus,
                  capacity_.cores_per_vcore()};
  PendingBatch pending{.batch = {.time = now,
                                 .interval_ms = options_.interval_ms,
                                 .node = node_name_,
                                 .boot_id = boot_id_,
                                 .capacity = capacity_,
                                 .node_sample = node_.Take(tick, reading)}};
  cgroups_.Take(tick, reading, pending);
  if (yarn_trees_) yarn_trees_->Take(tick, pending);
  pending.batch.health.tick_duration_us = clock_.MonotonicUs() - began_us;

  // All is sampled by now. A short wait lets most containers have their names from the start.
  namer_.AwaitFirstLooks(std::min(kLongestWaitForNamesMs, options_.interval_ms / 4));
  ApplyNames(pending);
  // A scheduler does not tell a run's cgroup, so there is no knowing whether it was to be excluded.
  recently_exited_.Report(std::move(finished), options_.excludes.empty(), pending);
  pending.batch.reservations = BeyondTheLiving(*namer_.reservations(), pending);
  recently_exited_.ForgetOld(pending.batch);
  return std::move(pending.batch);
}

void Collector::ApplyNames(PendingBatch& pending) {
  std::map<std::string, Description> updates;
  for (auto& [container_id, description] : namer_.TakeUpdates()) {
    updates.insert_or_assign(container_id, std::move(description));
  }
  for (const auto& [index, profile] : pending.living) {
    if (auto update = updates.extract(profile->identity()->container_id)) {
      profile->Describe(update.mapped());
    }
    pending.batch.containers[index].identity = profile->identity();
    pending.batch.containers[index].limits = profile->limits();
  }
  for (const auto& [container_id, description] : updates) {
    recently_exited_.Describe(container_id, description, pending.batch);
  }
}

std::string Collector::HolderOf(int64_t pid, std::string_view membership) const {
  const std::string tree = yarn_trees_ ? yarn_trees_->HolderOf(pid) : "";
  return tree.empty() ? cgroups_.HolderOf(membership) : tree;
}

}  // namespace headroom
