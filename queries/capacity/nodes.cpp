#include "queries/capacity/nodes.h"

#include <algorithm>

namespace headroom {
namespace {

MaybeAmounts AllocatableOf(const Capacity& capacity) {
  return {capacity.allocatable_memory_bytes ? capacity.allocatable_memory_bytes
                                            : capacity.total_memory_bytes,
          capacity.AllocatableCores()};
}

void RaiseExactPeak(Peak& peak, std::optional<double> amount, const Window& within) {
  if (amount > peak.amount) peak = {amount, amount, within, true};
}

// Adds one node's rows.
class NodeMeter {
 public:
  NodeMeter(const Grid& grid, NodeTrack& track) : grid_(grid), track_(track) {
    for (const Resource resource : kResources) {
      track.sides[resource].allocatable.resize(grid.steps);
      track.sides[resource].used.resize(grid.steps);
      track.sides[resource].highest.resize(grid.steps);
      known_ms_[resource].resize(grid.steps);
    }
  }

  void Add(const ScanRow& row) {
    const Window span = row.span();
    const auto max_of = [&](Metric metric) {
      const Aggregate part = row.Of(metric);
      return part.covered_ms > 0 ? std::optional(part.max) : std::nullopt;
    };
    for (const Resource resource : kResources) {
      const bool is_memory = resource == Resource::kMemory;
      const Metric metric = UseMetric(resource);
      NodeTrack::Side& side = track_.sides[resource];
      RaiseExactPeak(side.machine_peak, max_of(metric), span);
      RaiseExactPeak(side.containers_peak,
                     max_of(is_memory ? Metric::kContainersMemory : Metric::kContainersCpu), span);
      RaiseIfKnown(side.peak_allocated, is_memory
                                            ? max_of(Metric::kAllocatedMemory)
                                            : RatioIfKnown(max_of(Metric::kAllocatedVcores),
                                                           1 / row.capacity().cores_per_vcore()));
      AddToSteps(resource, row);
    }
  }

 private:
  void AddToSteps(Resource resource, const ScanRow& row) {
    // Long samples reach back from the bucket in which they end.
    const Window covered{std::min(row.span().from_ms, row.end_ms - row.covered_ms()), row.end_ms};
    const Aggregate use = row.Of(UseMetric(resource));
    NodeTrack::Side& side = track_.sides[resource];
    const std::optional<double> mean = use.Mean(UseMetric(resource));
    const double known_share = static_cast<double>(use.covered_ms) /
                               static_cast<double>(std::max<int64_t>(1, covered.length_ms()));
    const size_t last = grid_.StepOf(covered.to_ms);
    for (size_t step = grid_.StepOf(covered.from_ms + 1); step <= last; ++step) {
      if (step == last || !side.allocatable[step])
        side.allocatable[step] = AllocatableOf(row.capacity())[resource];
      const double weight_ms =
          known_share * static_cast<double>(OverlapMs(covered, grid_.Span(step)));
      if (!mean || weight_ms == 0) continue;
      RaiseIfKnown(side.highest[step], use.max);
      double& known_ms = known_ms_[resource][step];
      known_ms += weight_ms;
      const double so_far = side.used[step].value_or(0);
      side.used[step] = so_far + (*mean - so_far) * weight_ms / known_ms;
    }
  }

  const Grid& grid_;
  NodeTrack& track_;
  PerResource<std::vector<double>> known_ms_;
};

void GiveSize(const Grid& grid, const MaybeAmounts& size, NodeTrack& track) {
  track.is_recorded = track.Total().memory || track.Total().cpu;
  if (track.is_recorded) return;
  track.capacity.total_memory_bytes = size.memory;
  track.capacity.total_cpu_cores = size.cpu;
  for (const Resource resource : kResources) {
    track.sides[resource].allocatable.assign(grid.steps, track.Allocatable()[resource]);
  }
}

}  // namespace

MaybeAmounts NodeTrack::Allocatable() const { return AllocatableOf(capacity); }

MaybeAmounts NodeTrack::Total() const {
  return {capacity.total_memory_bytes, capacity.total_cpu_cores};
}

std::deque<Node> SelectNodes(Fleet& fleet, const Plan& plan, const Selection& selection) {
  std::deque<Node> nodes = CatalogueNodes(fleet, plan);
  std::erase_if(nodes, [&](const Node& node) {
    return !selection.AdmitsNode(node.name, node.CapacityAt(plan.window.to_ms).partition);
  });
  return nodes;
}

NodeTracks MeasureNodes(Fleet& fleet, const Plan& plan, const Grid& grid,
                        const std::deque<Node>& nodes, const MaybeAmounts& given_size) {
  NodeTracks tracks;
  std::vector<NodeMeter> meters;
  meters.reserve(nodes.size());
  const int64_t to_ms = plan.window.to_ms;
  for (const Node& node : nodes) {
    meters.emplace_back(
        grid, tracks[node.name] = {node.CapacityAt(to_ms), Within(node.sampled, plan.window),
                                   node.IsSampledAt(to_ms)});
  }
  if (grid.steps == 0) return tracks;
  using enum Metric;
  Scan(fleet, Subject::kNode, plan, SeriesOf(nodes),
       {{{kCpu, kMemory, kContainersCpu, kContainersMemory, kAllocatedMemory, kAllocatedVcores}},
        [&](const ScanRow& row) { meters[row.index].Add(row); }});
  for (auto& [name, track] : tracks) GiveSize(grid, given_size, track);
  return tracks;
}

}  // namespace headroom
