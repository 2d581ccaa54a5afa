#include "recorder/collect/collector.h"

#include <algorithm>
#include <map>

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
      namer_(host_root_, options_.naming),
      cgroups_(options_, BootKey(boot_id_, node_name_), node_reader_.disks(), namer_, departures_) {
  if (options_.yarn_local_dirs.empty()) return;
  yarn_trees_.emplace(options_, BootKey(boot_id_, node_name_), cgroups_, namer_, departures_);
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
  Roll roll{.batch = {.time = now,
                      .interval_ms = options_.interval_ms,
                      .node = node_name_,
                      .boot_id = boot_id_,
                      .capacity = capacity_,
                      .node_sample = node_.Take(tick, reading)}};
  cgroups_.Take(tick, roll);
  if (yarn_trees_) yarn_trees_->Take(tick, roll);
  roll.batch.health.tick_duration_us = clock_.MonotonicUs() - began_us;

  // All is sampled by now. A short wait lets most containers have their names from the start.
  namer_.AwaitFirstLooks(std::min(kLongestWaitForNamesMs, options_.interval_ms / 4));
  ApplyNames(roll);
  departures_.ForgetOld(roll.batch);
  return std::move(roll.batch);
}

void Collector::ApplyNames(Roll& roll) {
  std::map<std::string, Description> updates;
  for (auto& [container_id, description] : namer_.TakeUpdates()) {
    updates.insert_or_assign(container_id, std::move(description));
  }
  for (const auto& [index, profile] : roll.living) {
    if (auto update = updates.extract(profile->identity()->container_id)) {
      profile->Describe(update.mapped());
    }
    roll.batch.containers[index].identity = profile->identity();
    roll.batch.containers[index].limits = profile->limits();
  }
  for (const auto& [container_id, description] : updates) {
    departures_.Describe(container_id, description, roll.batch);
  }
}

std::string Collector::HolderOf(int64_t pid, std::string_view membership) const {
  const std::string tree = yarn_trees_ ? yarn_trees_->HolderOf(pid) : "";
  return tree.empty() ? cgroups_.HolderOf(membership) : tree;
}

}  // namespace headroom
