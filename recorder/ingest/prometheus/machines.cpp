#include "recorder/ingest/prometheus/machines.h"

#include <algorithm>
#include <utility>

#include "recorder/naming/pod_owner.h"
#include "schema/model/known.h"

namespace headroom {
namespace {

// The exporters give what is available, so the least of that is the most in use.
void TurnAvailableIntoUsed(std::optional<double> total_bytes, StagedRow& row) {
  const StagedRow available = row;
  for (const auto& [used, left] : {std::pair(SlotFor(Metric::kMemory), SlotFor(Metric::kMemory)),
                                   std::pair(Slot::kMemoryMax, Slot::kMemoryMin),
                                   std::pair(Slot::kMemoryMin, Slot::kMemoryMax)}) {
    row.Forget(used);
    const std::optional<double> left_bytes = available.Get(left);
    if (total_bytes && left_bytes) row.Set(used, std::max(0.0, *total_bytes - *left_bytes));
  }
}

void SetSumsOfContainers(MachineSet::Loads& loads, bool with_use, StagedRow& row) {
  using enum Metric;
  std::erase_if(loads, [&](const auto& entry) { return entry.second.until_ms < row.unix_ms; });
  std::optional<double> cpu_cores;
  std::optional<double> memory_bytes;
  double allocated_cores = 0;
  double allocated_bytes = 0;
  for (const auto& [series, load] : loads) {
    AddIfKnown(cpu_cores, load.cpu_cores);
    AddIfKnown(memory_bytes, load.memory_bytes);
    allocated_cores += load.allocated_cores;
    allocated_bytes += load.allocated_bytes;
  }
  // The import may simply lack this node's containers.
  if (loads.empty()) return;
  row.Set(SlotFor(kAllocatedVcores), allocated_cores);
  row.Set(SlotFor(kAllocatedMemory), allocated_bytes);
  row.Set(SlotFor(kAllocatedContainers), static_cast<double>(loads.size()));
  if (!with_use) return;
  row.Set(SlotFor(kContainersCpu), cpu_cores);
  row.Set(SlotFor(kContainersMemory), memory_bytes);
}

}  // namespace

void MachineSet::Add(const PrometheusMetric& metric, const Labels& labels,
                     const SeriesOrigin& origin, PrometheusPoints points) {
  using enum PrometheusMetric::Role;
  const bool is_state = metric.exporter == Exporter::kNodeState;
  if (is_state && origin.node.empty()) return;
  const auto [entry, is_new] = (is_state ? states_ : exporters_).try_emplace(origin.HostKey());
  Machine& machine = entry->second;
  if (is_new) machine.origin = origin;
  machine.is_state = is_state;
  if (metric.role == kInfo) {
    machine.host_name = FirstLabel(labels, {"nodename", "hostname"});
    const std::string address = FirstLabel(labels, {"internal_ip"});
    if (!address.empty()) node_of_address_[origin.cluster + "\n" + address] = origin.node;
    return;
  }
  if (metric.role == kSpec || metric.role == kResource) {
    const bool is_cpu = FirstLabel(labels, {"resource"}) == "cpu";
    machine.facts[is_cpu ? metric.cpu_slot : metric.slot].Add(points);
    // Without an exporter on the machine, the times of its capacity say when it was there.
    if (!is_state || is_cpu || metric.slot != Slot::kTotalMemory) return;
  }
  queue_.Add(metric.is_hourly ? machine.hours : machine.samples, metric, origin,
             ScraperOfSeries(labels), points);
}

std::string MachineSet::NodeOfHost(const std::string& cluster, const std::string& host) const {
  const auto found = node_of_address_.find(cluster + "\n" + host);
  return found == node_of_address_.end() ? host : found->second;
}

std::string MachineSet::NodeOf(const Machine& machine) const {
  const SeriesOrigin& origin = machine.origin;
  if (!origin.node.empty()) return origin.node;
  std::string node = NodeOfHost(origin.cluster, origin.host);
  if (clusters_of_node_.contains(node)) return node;
  // Only a name that is known from elsewhere replaces the address, so that both are one node.
  const auto namesakes = nodes_of_short_name_.find(ShortHostName(machine.host_name));
  if (namesakes == nodes_of_short_name_.end()) return node;
  for (const std::string& known : namesakes->second) {
    if (clusters_of_node_.at(known).contains(origin.cluster) &&
        IsSameNode(machine.host_name, known))
      return known;
  }
  return node;
}

void MachineSet::Mention(const std::string& cluster, const std::string& node) {
  if (clusters_of_node_[node].insert(cluster).second)
    nodes_of_short_name_[ShortHostName(node)].insert(node);
}

std::string MachineSet::UniqueName(const std::string& cluster, const std::string& node) const {
  if (cluster.empty()) return node;
  std::string long_name = cluster + "/" + node;
  // A node keeps the name that an earlier import gave it.
  if (clusters_of_held_nodes_.contains(long_name)) return long_name;
  if (const auto held = clusters_of_held_nodes_.find(node); held != clusters_of_held_nodes_.end()) {
    return held->second == cluster ? node : long_name;
  }
  const auto found = clusters_of_node_.find(node);
  return found != clusters_of_node_.end() && found->second.size() > 1 ? long_name : node;
}

void MachineSet::Prepare(const StageRules& rules) {
  clusters_of_held_nodes_ = rules.clusters_of_held_nodes;
  std::vector<std::pair<Machine*, std::string>> named;
  for (auto* machines : {&states_, &exporters_}) {
    const size_t first = named.size();
    for (auto& [key, machine] : *machines) {
      const std::string node = NodeOf(machine);
      named.emplace_back(&machine, node.empty() ? rules.default_node : node);
    }
    for (const auto& [machine, node] : std::span(named).subspan(first)) {
      Mention(machine->origin.cluster, node);
    }
  }
  for (const auto& [each, node_name] : named) {
    Machine* machine = each;
    const std::string name = UniqueName(machine->origin.cluster, node_name);
    Node& node = nodes_[name];
    node.series = staging_.EnterNode(name);
    if (machine->is_state) node.state = machine;
    if (!machine->is_state && machine->samples.meter.times() != kNoTimes) node.has_exporter = true;
    machine->node = &node;
    machine->samples.after_points = [=, this, &rules](int64_t unix_ms) {
      StageRow(*machine, false, unix_ms, rules);
    };
    machine->hours.after_points = [=, this, &rules](int64_t unix_ms) {
      StageRow(*machine, true, unix_ms, rules);
    };
  }
}

MachineSet::Loads* MachineSet::LoadsOf(const std::string& unique_name) {
  const auto found = nodes_.find(unique_name);
  return found == nodes_.end() ? nullptr : &found->second.loads;
}

void MachineSet::StageRow(Machine& machine, bool is_hourly, int64_t unix_ms,
                          const StageRules& rules) {
  Node& node = *machine.node;
  std::optional<StagedRow> row = (is_hourly ? machine.hours : machine.samples).meter.Row(unix_ms);
  if (!row || (node.has_exporter && machine.is_state) ||
      !rules.Takes(ScrapeTarget::Of(machine.origin), unix_ms, is_hourly)) {
    return;
  }
  // One machine may be scraped under two addresses.
  const int64_t patience_ms = is_hourly ? 0 : machine.samples.meter.lease_ms();
  if (node.last_writer != &machine && unix_ms - node.last_ms <= patience_ms) return;
  node.last_writer = &machine;
  node.last_ms = unix_ms;

  const auto set_facts = [&](const Machine& source) {
    for (const auto& [slot, history] : source.facts) row->Set(slot, history.Around(unix_ms));
  };
  set_facts(machine);
  TurnAvailableIntoUsed(row->Get(Slot::kTotalMemory), *row);
  if (const int64_t cores = machine.samples.meter.cores(); cores > 0) {
    row->Set(Slot::kTotalCores, static_cast<double>(cores));
  }
  if (node.state != nullptr) set_facts(*node.state);
  // The sum of hourly means would pass for a peak.
  SetSumsOfContainers(node.loads, rules.edge_hours == nullptr, *row);
  row->series = node.series;
  staging_.node_rows().Add(*row);
}

}  // namespace headroom
