#include "recorder/collect/collector.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/model/error.h"

namespace headroom {
namespace {

// For the database, sockets, listings and files that are opened for one read.
constexpr int64_t kReservedDescriptors = 256;
constexpr int64_t kLongestWaitForNamesMs = 50;

}  // namespace

Collector::Collector(CollectorOptions options, const Clock& clock)
    : options_(std::move(options)),
      clock_(clock),
      host_root_(options_.host_root),
      node_name_(options_.node_name.empty() ? ReadHostName(host_root_) : options_.node_name),
      boot_id_(ReadBootId(host_root_)),
      budget_{RaiseDescriptorLimit() - kReservedDescriptors},
      mounts_(host_root_),
      discovery_(mounts_, options_),
      limit_tree_(budget_),
      network_(host_root_),
      node_reader_(host_root_),
      context_{.mounts = mounts_,
               .discovery = discovery_,
               .budget = budget_,
               .limit_tree = limit_tree_,
               .network = network_,
               .disks = node_reader_.disks(),
               .proc = host_root_.Below("proc"),
               .boot_key = boot_id_.empty() ? node_name_ : boot_id_,
               .proc_is_kernel = host_root_.Below("proc").IsKernelFilesystem()},
      oom_witness_(mounts_, budget_),
      namer_(host_root_, options_.naming) {
  if (mounts_.hierarchies().empty()) {
    throw Error(fmt::format("no cgroups in {}: mount them there, or give the right --host-root",
                            (options_.host_root / "sys/fs/cgroup").string()));
  }
}

int64_t Collector::PreviousTickUs(const Instant& now) {
  const int64_t now_us = now.monotonic_ms * 1000;
  int64_t reach_ms = options_.interval_ms;
  if (resume_after_ms_ && *resume_after_ms_ < now.unix_ms) {
    reach_ms = std::min(reach_ms, now.unix_ms - *resume_after_ms_);
  }
  return std::exchange(previous_tick_us_, now_us).value_or(now_us - (reach_ms * 1000));
}

Batch Collector::TakeTick() {
  const int64_t began_us = clock_.MonotonicUs();
  const Instant now = clock_.Now();
  const NodeReading reading = node_reader_.Read();
  capacity_ = CapacityOf(reading, options_.node_grant, namer_.node_grant(), capacity_);
  const Tick tick{clock_,
                  now,
                  options_.interval_ms,
                  PreviousTickUs(now),
                  reading.cpus,
                  capacity_.cores_per_vcore()};
  Batch batch{.time = now,
              .interval_ms = options_.interval_ms,
              .node = node_name_,
              .boot_id = boot_id_,
              .capacity = capacity_,
              .node_sample = node_.Take(tick, reading)};
  std::vector<const Profile*> profiles;
  SampleCgroups(tick, batch, profiles);
  batch.health.tick_duration_us = clock_.MonotonicUs() - began_us;

  // All is sampled by now. A short wait lets most containers have their names from the start.
  namer_.AwaitFirstLooks(std::min(kLongestWaitForNamesMs, options_.interval_ms / 4));
  ApplyNames(batch);
  for (size_t index = 0; index < profiles.size(); ++index) {
    batch.containers[index].identity = profiles[index]->identity();
    batch.containers[index].limits = profiles[index]->limits();
  }
  departures_.ForgetOld(batch);
  return batch;
}

void Collector::SampleCgroups(const Tick& tick, Batch& batch,
                              std::vector<const Profile*>& profiles) {
  const Count host_kills = batch.node_sample.value_or(Sample{}).amounts.Get(Metric::kOomKills);
  const Discovery::Changes changes = discovery_.Refresh();
  limit_tree_.StartTick();
  network_.StartTick();
  oom_witness_.StartTick(host_kills);
  context_.counts_disk_bytes = CountsDiskBytes(mounts_);
  std::vector<std::unique_ptr<Tracked>> gone;
  gone.reserve(changes.gone.size());
  for (const auto& cgroup : changes.gone) {
    gone.push_back(std::move(tracked_.extract(cgroup->serial).mapped()));
  }
  for (const auto& cgroup : changes.started) {
    auto& tracked = tracked_[cgroup->serial] = std::make_unique<Tracked>(cgroup, context_);
    oom_witness_.Follow(tracked->series);
  }
  batch.containers.reserve(tracked_.size() + gone.size());
  for (const auto& [serial, tracked] : tracked_) {
    CgroupSeries& series = tracked->series;
    const std::optional<Sample> sample = series.Take(tick, host_kills > 0);
    tracked->sampled = tracked->sampled || sample;
    if (!tracked->sampled) continue;
    batch.containers.push_back({.sample = sample});
    profiles.push_back(&series.profile());
    if (!sample) continue;
    oom_witness_.Observe(series, *sample, batch.events);
    if (sample->amounts.Get(Metric::kOomKills) > 0) {
      tracked->oom_reported = true;
      tracked->lively_ticks_since_oom_kill = 0;
    } else if (tracked->lively_ticks_since_oom_kill && series.use().pids != 0) {
      ++*tracked->lively_ticks_since_oom_kill;
    }
    if (std::optional<Sighting> sighting = series.profile().TakeSighting()) {
      sighting->cpu_weight_is_shares = mounts_.IndexOf(Controller::kCpu).has_value();
      namer_.Watch(std::move(*sighting));
    }
  }
  Bury(std::move(gone), batch);
}

void Collector::Bury(std::vector<std::unique_ptr<Tracked>> gone, Batch& batch) {
  std::vector<Vanished> vanished;
  std::map<std::string, Tracked*> by_id;
  for (const std::unique_ptr<Tracked>& tracked : gone) {
    Vanished released = oom_witness_.Release(tracked->series);
    if (!tracked->sampled) continue;
    by_id[released.identity->container_id] = tracked.get();
    vanished.push_back(std::move(released));
  }
  oom_witness_.FinishTick(vanished, batch.events);
  for (const Vanished& each : vanished) {
    Tracked& tracked = *by_id.at(each.identity->container_id);
    Sighting sighting = tracked.series.profile().CurrentSighting();
    sighting.cpu_weight_is_shares = mounts_.IndexOf(Controller::kCpu).has_value();
    sighting.ended = true;
    namer_.Watch(std::move(sighting));
    const bool inferred = each.inferred_kills > 0;
    departures_.Add(std::move(tracked.series.profile()),
                    {.oom_killed = inferred || tracked.lively_ticks_since_oom_kill == 0,
                     .unsampled_oom_kills = each.inferred_kills},
                    inferred || tracked.oom_reported, batch);
  }
}

void Collector::ApplyNames(Batch& batch) {
  std::map<std::string, Description> updates;
  for (auto& [container_id, description] : namer_.TakeUpdates()) {
    updates.insert_or_assign(container_id, std::move(description));
  }
  if (updates.empty()) return;
  for (const auto& [serial, tracked] : tracked_) {
    Profile& profile = tracked->series.profile();
    if (auto update = updates.extract(profile.identity()->container_id)) {
      profile.Describe(update.mapped());
    }
  }
  for (const auto& [container_id, description] : updates) {
    departures_.Describe(container_id, description, batch);
  }
}

}  // namespace headroom
