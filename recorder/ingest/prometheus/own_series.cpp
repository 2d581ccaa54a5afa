#include "recorder/ingest/prometheus/own_series.h"

#include <cmath>
#include <tuple>

#include "schema/model/limits.h"

namespace headroom {

bool IsOwnSeries(const Labels& labels) {
  // A relabelled cAdvisor may have a container_id too, but that is the runtime's, and longer.
  const auto id = labels.find("container_id");
  return id != labels.end() && id->second.size() == StableHash("").size() &&
         labels.contains("workload") && labels.contains("name");
}

Identity IdentityOfOwnSeries(const Labels& labels) {
  constexpr std::string_view kPrefix = "container_label_";
  Identity identity;
  for (const auto& [key, value] : labels) {
    if (key == "container_id") identity.container_id = value;
    if (key == "name") identity.name = value;
    if (key == "workload") identity.workload = value;
    if (key == "runtime") identity.runtime = value;
    if (key == "id") identity.cgroup = value;
    if (key == "image" && value != "unknown") identity.image = value;
    if (key == "cluster" || key == "namespace" || key == "pod" || key == "container")
      identity.labels[key] = value;
    if (key.starts_with(kPrefix)) identity.labels[key.substr(kPrefix.size())] = value;
    if (key == "parent_id") identity.parent_id = value;
  }
  return identity;
}

bool IsOwnSample(const StagedRow& use, bool run_had_memory) {
  const std::optional<double> cores = use.Get(SlotFor(Metric::kCpu));
  return use.Has(SlotFor(Metric::kMemory)) || use.Get(SlotFor(Metric::kOomKills)) > 0 ||
         (run_had_memory ? cores > 0 : cores.has_value());
}

void SettleOwnLimits(std::optional<double> memory_limit_bytes,
                     std::optional<double> cpu_limit_cores, const Identity& identity,
                     StagedRow& row) {
  using enum Slot;
  constexpr double kQuotaGrainCores = 1e-5;
  for (const auto& [limit, amount, state] :
       {std::tuple(memory_limit_bytes, kMemoryLimit, kMemoryState),
        std::tuple(cpu_limit_cores, kCpuLimit, kCpuState)}) {
    if (!limit) continue;
    const bool is_own = std::abs(*limit - row.Get(amount).value_or(0)) < kQuotaGrainCores;
    row.Set(amount, *limit);
    row.Set(state, static_cast<double>(is_own ? LimitState::kSet : LimitState::kInherited));
  }
  // An opportunistic container has requests and no allocation.
  if (identity.parent_id.empty() && !row.Has(kAllocatedMemory) && !row.Has(kAllocatedVcores)) {
    row.Set(kUnallocated, 1.0);
  }
}

}  // namespace headroom
