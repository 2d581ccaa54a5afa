// From a cgroup's joined series to the staged rows of its runs.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "recorder/ingest/prometheus/own_series.h"
#include "recorder/ingest/prometheus/runs.h"

namespace headroom {
namespace {

// A reading that is stamped with a later time than its own makes the next rate too high. No cgroup
// can run above its quota, so what is above it moves on to the following rows.
void HoldToQuota(double quota_cores, double& carried_s, StagedRow& row) {
  constexpr double kOldestReadingS = 30;
  const std::optional<double> cores = row.Get(SlotFor(Metric::kCpu));
  if (!cores || (carried_s == 0 && *cores <= quota_cores * 1.02)) return;
  const double interval_s = row.Get(Slot::kIntervalMs).value_or(1) / kSecondMs;
  const double used_s = (*cores * interval_s) + carried_s;
  carried_s = std::clamp(used_s - (quota_cores * interval_s), 0.0, quota_cores * kOldestReadingS);
  row.Set(SlotFor(Metric::kCpu), (used_s - carried_s) / interval_s);
}

// The latest start that any scrape tells of, up to that time.
std::optional<int64_t> LatestStartMs(const std::map<Slot, FactHistory>& specs, int64_t unix_ms) {
  const auto starts = specs.find(Slot::kStartedMs);
  std::optional<int64_t> latest_ms;
  if (starts == specs.end()) return latest_ms;
  for (const PrometheusPoint& point : starts->second.points()) {
    const int64_t start_ms = std::llround(point.value);
    if (start_ms <= unix_ms) latest_ms = std::max(latest_ms.value_or(0), start_ms);
  }
  return latest_ms;
}

}  // namespace

void RunSet::StartLife(Cgroup& cgroup, int64_t unix_ms, const StageRules& rules) {
  const SeriesOrigin& origin = cgroup.origin;
  const std::string node = machines_.UniqueName(origin.cluster, cgroup.node);
  Identity identity =
      cgroup.is_own || cgroup.is_reused ? cgroup.identity : std::exchange(cgroup.identity, {});
  if (cgroup.place->pod != nullptr) {
    if (cgroup.life != nullptr) cgroup.pod_match = pod_states_.Match(origin, unix_ms);
    identity = WithPodFacts(identity, origin, cgroup.pod_match, cgroup.node, unix_ms);
  }
  if (!cgroup.is_own) {
    identity.started_ms = LatestStartMs(cgroup.specs, unix_ms);
    identity.container_id = StableHash(cgroup.id_key);
  }
  if (cgroup.life != nullptr) {
    // Docker's start time is that of the container's creation.
    if (identity.started_ms < cgroup.life->last_ms) identity.started_ms.reset();
    identity.container_id =
        StableHash(fmt::format("{}\n{}", cgroup.id_key, identity.started_ms.value_or(unix_ms)));
    cgroup.life->is_replaced = true;
    if (cgroup.loads != nullptr) cgroup.loads->erase(cgroup.life->series);
  } else if (rules.find_run && !cgroup.is_own && (cgroup.is_reused || !origin.cluster.empty())) {
    const std::string known = rules.find_run(identity, node, unix_ms);
    if (!known.empty()) identity.container_id = known;
  }
  // Where no series tells, one that appears among the others has started since the scrape before.
  const SeriesMeter& meter = cgroup.samples.meter;
  if (!identity.started_ms && !cgroup.is_own && unix_ms > earliest_ms_ + meter.lease_ms()) {
    identity.started_ms = unix_ms - meter.spacing_ms();
  }
  cgroup.loads = machines_.LoadsOf(node);
  cgroup.life = &cgroup.place->lives.emplace_back();
  *cgroup.life = {staging_.Enter(identity, node), unix_ms, unix_ms, unix_ms, origin.pod_uid};
  if (!cgroup.is_own) cgroup.life->lease_ms = meter.lease_ms();
}

void RunSet::SetLimitsAndRequests(Cgroup& cgroup, StagedRow& row) {
  using enum Slot;
  for (const auto& [slot, history] : cgroup.specs) {
    if (slot != kStartedMs) row.Set(slot, history.Around(row.unix_ms));
  }
  const std::array in_effect{row.Get(kMemoryLimit), row.Get(kCpuLimit)};
  row.Forget(kCpuLimit);
  row.Forget(kMemoryLimit);
  row.Set(kMemoryLimit, row.Get(kOwnMemoryLimit));
  if (const double period = row.Get(kCpuPeriod).value_or(0); period > 0) {
    const double quota_cores = row.Get(kCpuQuota).value_or(0) / period;
    row.Set(kCpuLimit, quota_cores);
    if (std::isnormal(quota_cores) && !cgroup.is_own && !row.Has(kSamples)) {
      HoldToQuota(quota_cores, cgroup.cpu_carried_s, row);
    }
  }
  for (const Slot slot : {kOwnMemoryLimit, kCpuQuota, kCpuPeriod}) row.Forget(slot);
  if (cgroup.is_own) SettleOwnLimits(in_effect[0], in_effect[1], cgroup.identity, row);
  cgroup.pod_match.SetResources(row);
}

// A pod's traffic goes to the first of its containers.
void RunSet::SetTraffic(const Cgroup& cgroup, StagedRow& row) {
  Pod* pod = cgroup.place->pod;
  if (pod == nullptr || cgroup.pod_match.IsOnHostNetwork()) return;
  const int64_t lease_ms = cgroup.samples.meter.lease_ms();
  const auto first = std::ranges::find_if(pod->places, [&](const auto& entry) {
    const Window& times = entry.second->times;
    return entry.second == cgroup.place ||
           (times.from_ms <= row.unix_ms && row.unix_ms <= times.to_ms + lease_ms);
  });
  if (first->second == cgroup.place) pod->traffic.meter.Fill(row);
}

void RunSet::TakeSample(Cgroup& cgroup, int64_t unix_ms, const StageRules& rules) {
  SeriesMeter& meter = cgroup.samples.meter;
  std::optional<StagedRow> row = meter.Row(unix_ms);
  if (!row || Overlaps(cgroup.described_elsewhere, {unix_ms - 1, unix_ms})) return;
  cgroup.had_memory = cgroup.had_memory || row->Has(SlotFor(Metric::kMemory));
  if (cgroup.is_own && !IsOwnSample(*row, cgroup.had_memory)) return;
  // A range query repeats a dead container's last values for minutes, beside its successor's.
  const bool may_be_dead = cgroup.successor_ms != kAllTime.to_ms &&
                           meter.times().to_ms <= cgroup.successor_ms + kLookbackMs + kMinuteMs;
  if (may_be_dead && unix_ms >= cgroup.successor_ms && !meter.has_changed()) return;
  if (cgroup.life == nullptr || meter.has_restarted()) StartLife(cgroup, unix_ms, rules);
  SetTraffic(cgroup, *row);
  SetLimitsAndRequests(cgroup, *row);
  if (cgroup.is_own) cgroup.own_limits = std::make_unique<LimitSlots>(row->limit_slots());

  SampledLife& life = *cgroup.life;
  life.is_replaced = may_be_dead;
  if (meter.has_changed()) life.active_ms = unix_ms;
  // Whole seconds let the containers of a node share their ticks. The interval stays exact.
  if (!cgroup.is_own) row->unix_ms = CeilTo(unix_ms, kSecondMs);
  if (life.last_row) row->unix_ms = std::max(row->unix_ms, life.last_ms + 1);
  life.last_ms = row->unix_ms;
  if (rules.Takes(cgroup.target, unix_ms, false)) StageRow(cgroup, *row);
}

void RunSet::TakeHour(Cgroup& cgroup, int64_t unix_ms, const StageRules& rules) {
  std::optional<StagedRow> row = cgroup.hours.meter.Row(unix_ms);
  if (!row || cgroup.life == nullptr || !rules.Takes(cgroup.target, unix_ms, true) ||
      Overlaps(cgroup.described_elsewhere, {unix_ms - 1, unix_ms})) {
    return;
  }
  if (!row->Has(Slot::kSamples)) row->Set(Slot::kSamples, 1.0);
  if (cgroup.is_own) {
    // An hour with a resize comes as samples, so the limits are still those of the last one.
    row->SetLimitSlots(*cgroup.own_limits);
  } else {
    SetLimitsAndRequests(cgroup, *row);
  }
  cgroup.life->last_ms = cgroup.life->active_ms = unix_ms;
  StageRow(cgroup, *row);
}

void RunSet::StageRow(Cgroup& cgroup, const StagedRow& row) {
  cgroup.life->Append(row, staging_);
  if (cgroup.loads == nullptr || !cgroup.identity.parent_id.empty()) return;
  const SeriesMeter& meter = cgroup.samples.meter;
  int64_t until_ms = meter.times().to_ms;
  if (cgroup.life->is_replaced) {
    until_ms = std::min(until_ms, cgroup.successor_ms - 1);
  } else if (until_ms + meter.lease_ms() >= present_ms_) {
    until_ms = kAllTime.to_ms;
  }
  const Allocation allocation = LimitsOf(row, staging_).Allocated();
  (*cgroup.loads)[cgroup.life->series] = {
      until_ms, row.Get(SlotFor(Metric::kCpu)), row.Get(SlotFor(Metric::kMemory)),
      allocation.vcores.value_or(0), allocation.memory_bytes.value_or(0)};
}

}  // namespace headroom
