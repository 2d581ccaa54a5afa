#include "queries/capacity/nodes_needed.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace headroom {
namespace {

constexpr int64_t kDaysPerMonth = 30;

// What a scheduler places as a whole: a pod, or else a container.
struct Placeable {
  std::string name;
  int64_t containers = 0;
  Footprint size;
};

struct Demand {
  std::vector<Placeable> units;
  std::map<std::string, size_t> unit_of_pod;
  // The containers of DaemonSets, by workload. Each node holds one of each.
  std::map<std::string, Footprint> on_each_node;

  void Add(const Container& container, const Footprint& size) {
    if (container.ValueOf("owner_kind") == "DaemonSet") {
      on_each_node[container.identity.workload] = size;
      return;
    }
    const std::string pod = container.PodKey();
    const size_t index =
        pod.empty() ? units.size() : unit_of_pod.try_emplace(pod, units.size()).first->second;
    if (index == units.size()) {
      units.push_back(
          {pod.empty() ? container.identity.name : pod.substr(container.node.size() + 1)});
    }
    ++units[index].containers;
    for (const Resource resource : kResources) units[index].size[resource] += size[resource];
  }
};

bool HasScheduler(const RunTrack& run) {
  const std::string& runtime = run.container->identity.runtime;
  return runtime == "kubernetes" || runtime == "slurm" || runtime == "yarn" || runtime == "nomad";
}

// A scheduler reserves nothing for what asks for nothing. Elsewhere the highest use stands in.
Footprint TodaysFootprint(const RunTrack& run) {
  const bool is_exact = run.limits->requests.only ||
                        (HasScheduler(run) && run.node != nullptr && run.node->is_recorded);
  Footprint size;
  for (const Resource resource : kResources) {
    size[resource] = AllocationOf(*run.limits)[resource].value_or(
        is_exact ? 0 : run.sides[resource].max.value_or(0));
  }
  return size;
}

// Growth comes as further containers of today's shapes, none larger than today's.
std::vector<Footprint> Grown(const std::vector<Footprint>& today, const Footprint& factors) {
  const auto copies = static_cast<int>(std::ceil(std::max(factors.memory, factors.cpu) - 1));
  std::vector<Footprint> grown = today;
  for (int copy = 0; copy < copies; ++copy) {
    for (const Footprint& size : today) {
      grown.push_back(
          {size.memory * (factors.memory - 1) / copies, size.cpu * (factors.cpu - 1) / copies});
    }
  }
  return grown;
}

Placement Place(const Demand& demand, MaybeAmounts room,
                const PerResource<const Forecast*>& forecasts) {
  for (const auto& [workload, size] : demand.on_each_node) {
    for (const Resource resource : kResources) {
      // A size of 0 would not constrain.
      if (const std::optional<double> left = room[resource])
        room[resource] = std::max(1e-6, *left - size[resource]);
    }
  }
  std::vector<Footprint> sizes;
  sizes.reserve(demand.units.size());
  for (const Placeable& unit : demand.units) sizes.push_back(unit.size);
  Placement placement{Pack(sizes, room)};
  for (const size_t index : placement.packing.too_large) {
    placement.unplaced_containers += demand.units[index].containers;
    placement.unplaced.push_back(demand.units[index].name);
    sizes[index] = {};
  }
  for (const int64_t months : {3, 6, 12}) {
    Placement::Later& later = placement.later.emplace_back(Placement::Later{months});
    Footprint factors{1, 1};
    for (const Resource resource : kResources) {
      const Forecast& forecast = *forecasts[resource];
      if (!room[resource] || placement.packing.total[resource] == 0) continue;
      later.needed_days =
          std::max(later.needed_days, forecast.DaysNeededFor(months * kDaysPerMonth));
      factors[resource] = forecast.GrowthFactor(months * kDaysPerMonth);
    }
    if (later.needed_days) continue;
    later.nodes = factors.memory == 1 && factors.cpu == 1 ? placement.packing.nodes
                                                          : Pack(Grown(sizes, factors), room).nodes;
  }
  return placement;
}

}  // namespace

std::optional<NodesNeeded> CountNodesNeeded(
    std::span<const RunTrack> runs, const std::function<const Sizing&(const RunTrack&)>& advice_for,
    const NodeTracks& nodes, MaybeAmounts node_size, const PerResource<Outlook>& outlooks) {
  const auto largest = std::ranges::max_element(
      nodes, {}, [](const auto& node) { return node.second.Allocatable().memory; });
  PerResource<const Forecast*> of_use;
  PerResource<const Forecast*> of_allocation;
  for (const Resource resource : kResources) {
    if (!node_size[resource] && largest != nodes.end()) {
      node_size[resource] = largest->second.Allocatable()[resource];
    }
    const Outlook& outlook = outlooks[resource];
    of_use[resource] = &outlook.use_forecast;
    of_allocation[resource] =
        outlook.allocation_forecast.days > 0 ? &outlook.allocation_forecast : &outlook.use_forecast;
  }
  std::set<const NodeTrack*> scheduled_nodes;
  for (const RunTrack& run : runs) {
    if (HasScheduler(run)) scheduled_nodes.insert(run.node);
  }
  NodesNeeded needed{node_size};
  Demand advised;
  Demand allocated;
  for (const RunTrack& run : runs) {
    if (!run.running || run.limits->requests.opportunistic) continue;
    const std::string& runtime = run.container->identity.runtime;
    if (!IsInLedger(runtime, *run.limits) ||
        (runtime == "systemd" && scheduled_nodes.contains(run.node))) {
      ++needed.services;
      continue;
    }
    const Footprint today = TodaysFootprint(run);
    const Sizing& sizing = advice_for(run);
    allocated.Add(*run.container, today);
    advised.Add(*run.container, {sizing.memory_request_bytes.value_or(today.memory),
                                 sizing.cpu_request_cores.value_or(today.cpu)});
    ++needed.containers;
    needed.unadvised += sizing.has_numbers() ? 0 : 1;
  }
  if (advised.units.empty() || (!node_size.memory && !node_size.cpu)) return std::nullopt;
  needed.advised = Place(advised, node_size, of_use);
  needed.allocated = Place(allocated, node_size, of_allocation);
  return needed;
}

}  // namespace headroom
