#include "tools/metrics/yarn_beans.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "queries/ledger.h"
#include "queries/read/present.h"
#include "queries/status.h"
#include "schema/model/known.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

using Attribute = std::optional<double>;

// yarn.nodemanager.container-metrics.unregister-delay-ms
constexpr int64_t kBeanOutlivesMs = 10 * kSecondMs;

Attribute Floored(Attribute amount, double unit = 1) {
  return amount ? Attribute(std::floor(*amount / unit)) : std::nullopt;
}

Attribute Times(Attribute amount, double factor) {
  return amount ? Attribute(*amount * factor) : std::nullopt;
}

void SetKnown(Json& bean, const std::string& name, Attribute value) {
  if (value) bean[name] = ToJson(Scalar(*value));
}

// Without the characters that an object name is made with.
std::string NamePart(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return std::string_view(",=:\"*?\n").find(c) != std::string_view::npos; },
      '_');
  return text;
}

Json NewBean(std::string_view service, const std::string& name, std::string_view context) {
  return {{"name", fmt::format("Hadoop:service={},name={}", service, name)},
          {"modelerType", name},
          {"tag.Context", context}};
}

// Hadoop by default never resets its interval statistics (the "I" ones), so they equal the
// lifelong.
void AddStat(Json& bean, const std::string& prefix, const std::string& unit, const Usage& usage,
             Metric metric, double scale) {
  const Summary& summary = usage.summary;
  const double share = static_cast<double>(summary.part(metric).covered_ms) /
                       static_cast<double>(std::max<int64_t>(1, summary.covered_ms));
  const double count = std::round(share * static_cast<double>(summary.samples));
  for (const std::string& start : {prefix, prefix + "I"}) {
    SetKnown(bean, start + "NumUsage", count);
    SetKnown(bean, fmt::format("{}Min{}", start, unit), Times(summary.Min(metric), scale));
    SetKnown(bean, fmt::format("{}Max{}", start, unit), Times(summary.Max(metric), scale));
  }
  SetKnown(bean, prefix + "Avg" + unit, Times(summary.Mean(metric), scale));
  SetKnown(bean, prefix + "Stdev" + unit,
           Times(usage.Deviation(metric), count > 1 ? scale * std::sqrt(count / (count - 1)) : 0));
}

void AddQuantiles(Json& bean, const std::string& prefix, const std::string& stat,
                  const std::string& unit, const Usage& usage, Metric metric, double scale) {
  bean[prefix + "NumUsage"] = Json(bean[stat + "NumUsage"]);
  for (const int percent : {50, 75, 90, 95, 99}) {
    SetKnown(bean, fmt::format("{}{}thPercentile{}", prefix, percent, unit),
             Floored(Times(usage.Percentile(metric, percent), scale)));
  }
}

Json ContainerBean(const ContainerStatus& status, const std::string& id) {
  const Container& container = status.container;
  const Limits& limits = status.limits;
  Json bean = NewBean("NodeManager", "ContainerResource_" + NamePart(id), "container");
  bean["tag.ContainerResource"] = id;
  if (container.identity.pid) bean["tag.ContainerPid"] = std::to_string(*container.identity.pid);
  bean["tag.Hostname"] = container.node;
  const Allocation claim = limits.Claimed();
  SetKnown(
      bean, "pMemLimitMBs",
      Floored(limits.memory_bytes.in_effect ? limits.memory_bytes.in_effect : claim.memory_bytes,
              kMiB));
  SetKnown(bean, "vMemLimitMBs", Floored(limits.vmem_bytes, kMiB));
  SetKnown(bean, "vCoreLimit", claim.vcores);
  SetKnown(bean, "StartTime", container.identity.started_ms);
  if (status.exited()) {
    SetKnown(bean, "FinishTime", container.ended_ms);
    SetKnown(bean, "ExitCode", container.ending.exit_code);
  }
  using enum Metric;
  const Usage& usage = status.usage;
  AddStat(bean, "PMemUsageMBs", "MBs", usage, kMemory, 1.0 / kMiB);
  AddStat(bean, "PCpuUsagePercent", "Percents", usage, kCpu, 100);
  AddStat(bean, "MilliVcoreUsage", "MilliVcores", usage, kCpu, 1000 / limits.cores_per_vcore);
  AddQuantiles(bean, "PMemUsageMBHistogram", "PMemUsageMBs", "MBs", usage, kMemory, 1.0 / kMiB);
  AddQuantiles(bean, "PCpuUsagePercentHistogram", "PCpuUsagePercent", "Percents", usage, kCpu, 100);
  return bean;
}

// A unit that is granted nothing is no container, and a tree within a container is part of that.
std::vector<const ContainerStatus*> ContainersWithBeans(const Status& status, int64_t at_ms) {
  std::vector<const ContainerStatus*> listed;
  std::set<std::string_view> ids;
  for (const ContainerStatus& each : status.containers) {
    const Container& container = each.container;
    if (IsInLedger(container.identity.runtime, each.limits) && each.usage.summary.samples > 0 &&
        (each.running() || (each.exited() && container.ended_ms >= at_ms - kBeanOutlivesMs))) {
      listed.push_back(&each);
      ids.insert(container.identity.container_id);
    }
  }
  std::erase_if(listed, [&](const ContainerStatus* each) {
    return ids.contains(each->container.identity.parent_id);
  });
  std::ranges::stable_sort(listed, std::greater(), &ContainerStatus::running);
  return listed;
}

// Of the running containers of one node.
void AddContainerUse(Json& bean, std::span<const ContainerStatus* const> containers) {
  Attribute memory_bytes;
  Attribute vmem_bytes;
  Attribute vcores;
  std::set<std::string> applications;
  for (const ContainerStatus* each : containers) {
    applications.insert(each->container.ValueOf("application"));
    AddIfKnown(memory_bytes, each->usage.last.Get(Metric::kMemory));
    AddIfKnown(vmem_bytes, each->usage.last.Get(Metric::kVmem));
    AddIfKnown(vcores, each->usage.last.Get(Metric::kVcoresUsed));
  }
  if (containers.empty()) memory_bytes = vmem_bytes = vcores = 0;
  applications.erase("");
  bean["ContainersRunning"] = containers.size();
  bean["ApplicationsRunning"] = applications.size();
  SetKnown(bean, "ContainerUsedMemGB", Floored(memory_bytes, kGiB));
  SetKnown(bean, "ContainerUsedVMemGB", Floored(vmem_bytes, kGiB));
  SetKnown(bean, "ContainerCpuUtilization", vcores);
}

Json NodeManagerBean(const NodeStatus& node, const LedgerLine& line, const Outcomes& outcomes) {
  Json bean = NewBean("NodeManager", "NodeManagerMetrics", "yarn");
  bean["tag.Hostname"] = node.node;
  bean["ContainersLaunched"] = outcomes.launched;
  bean["ContainersCompleted"] = outcomes.completed;
  bean["ContainersFailed"] = outcomes.failed;
  bean["ContainersKilled"] = outcomes.killed;
  SetKnown(bean, "TotalGB", Floored(node.capacity.allocatable_memory_bytes, kGiB));
  SetKnown(bean, "TotalVCores", node.capacity.total_vcores);
  SetKnown(bean, "AllocatedGB", std::ceil(line.allocated.memory_bytes / kGiB));
  SetKnown(bean, "AvailableGB", Floored(line.available_memory_bytes, kGiB));
  bean["AllocatedContainers"] = line.allocated.containers;
  SetKnown(bean, "AllocatedVCores", line.allocated.vcores);
  SetKnown(bean, "AvailableVCores", line.available_vcores);
  SetKnown(bean, "AllocatedOpportunisticGB", std::ceil(line.opportunistic.memory_bytes / kGiB));
  SetKnown(bean, "AllocatedOpportunisticVCores", line.opportunistic.vcores);
  bean["RunningOpportunisticContainers"] = line.opportunistic.containers;
  SetKnown(bean, "NodeUsedMemGB", Floored(node.usage.last.Get(Metric::kMemory), kGiB));
  SetKnown(bean, "NodeUsedVMemGB", Floored(node.usage.last.Get(Metric::kVmem), kGiB));
  SetKnown(bean, "NodeCpuUtilization", node.usage.last.Get(Metric::kCpu));
  return bean;
}

// By full path, with each parent including its children. A scheduler may leave "root." out.
std::map<std::string, Holding> QueuesOf(const Ledger& ledger) {
  std::map<std::string, Holding> queues{{"root", {}}};
  for (const LedgerLine& line : ledger.groups) {
    const bool rooted = line.key == "root" || line.key.starts_with("root.");
    if (!line.key.empty()) queues[rooted ? line.key : "root." + line.key] += line.allocated;
    if (!rooted && line.key.find('.') == std::string::npos) queues["root"] += line.allocated;
  }
  return queues;
}

void AddQueueBeans(Json& beans, const Ledger& ledger, const std::string& partition) {
  for (const auto& [path, held] : QueuesOf(ledger)) {
    std::string name = partition.empty() ? "QueueMetrics"
                                         : "PartitionQueueMetrics,partition=" + NamePart(partition);
    int depth = 0;
    for (std::string_view rest = path; !rest.empty(); ++depth) {
      name += fmt::format(",q{}={}", depth, NamePart(std::string(TakeUntil(rest, '.'))));
    }
    Json bean = NewBean("ResourceManager", name, "yarn");
    bean["tag.Queue"] = path;
    if (!partition.empty()) bean["tag.Partition"] = partition;
    if (ledger.nodes.size() == 1) bean["tag.Hostname"] = ledger.nodes.front().node;
    SetKnown(bean, "AllocatedMB", Floored(held.memory_bytes, kMiB));
    SetKnown(bean, "AllocatedVCores", held.vcores);
    bean["AllocatedContainers"] = held.containers;
    if (path == "root") {
      SetKnown(bean, "AvailableMB", Floored(ledger.total.available_memory_bytes, kMiB));
      SetKnown(bean, "AvailableVCores", ledger.total.available_vcores);
    }
    beans.push_back(std::move(bean));
  }
}

// The containers that have beans, each over all of its life.
Status LifelongStatus(Fleet& fleet, int64_t at_ms) {
  const Selection recent{.ended_since_ms = at_ms - kBeanOutlivesMs};
  int64_t since_ms = recent.ended_since_ms;
  for (const Run& run : CatalogueRuns(fleet, {{since_ms, at_ms}}, recent)) {
    if (run.KnownUntilMs() < recent.ended_since_ms) continue;
    since_ms = std::min(since_ms, run.container.identity.started_ms.value_or(since_ms));
  }
  return QueryStatus(fleet, {since_ms - kMinuteMs, at_ms}, recent);
}

// Each node's are those of its best file.
std::map<std::string, Outcomes> OutcomesByNode(Fleet& fleet) {
  std::map<std::string, Outcomes> by_node;
  for (const size_t file : fleet.ByRank()) {
    fleet.Read(file, [&](FileReader& reader) { by_node.merge(reader.CountOutcomes()); });
  }
  return by_node;
}

}  // namespace

Json YarnBeans(Fleet& fleet, int64_t now_ms) {
  const int64_t at_ms = FindPresentMs(fleet, now_ms, kTickDelayMs);
  const Status status = LifelongStatus(fleet, at_ms);
  const std::vector<const ContainerStatus*> containers = ContainersWithBeans(status, at_ms);
  std::map<std::string, std::vector<const ContainerStatus*>> running_by_node;
  for (const ContainerStatus* each : containers) {
    if (each->running()) running_by_node[each->container.node].push_back(each);
  }
  std::map<std::string, LedgerLine> lines;
  for (const LedgerLine& line : QueryLedger(fleet, {at_ms, at_ms}, {}, "node").groups) {
    lines[line.key] = line;
  }
  std::map<std::string, Outcomes> outcomes = OutcomesByNode(fleet);

  Json beans = Json::array();
  std::set<std::string> partitions;
  for (const NodeStatus& node : QueryNodes(fleet, {at_ms - 5 * kMinuteMs, at_ms}, {}).nodes) {
    const auto line = lines.find(node.node);
    if (line == lines.end() || !line->second.known) continue;
    beans.push_back(NodeManagerBean(node, line->second, outcomes[node.node]));
    AddContainerUse(beans.back(), running_by_node[node.node]);
    partitions.insert(node.capacity.partition);
  }
  for (const std::string& partition : partitions) {
    AddQueueBeans(
        beans, QueryLedger(fleet, {at_ms, at_ms}, {.filters = {{"partition", partition}}}, "queue"),
        partition);
  }
  std::set<std::string> taken;
  for (const ContainerStatus* each : containers) {
    const Identity& identity = each->container.identity;
    std::string id = identity.runtime == "yarn" ? identity.runtime_id : identity.name;
    if (!taken.insert(NamePart(id)).second) id += "_" + identity.container_id;
    beans.push_back(ContainerBean(*each, id));
  }
  return beans;
}

}  // namespace headroom
