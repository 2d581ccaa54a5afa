#include "queries/capacity_nodes.h"

#include <algorithm>

#include "queries/portion.h"
#include "schema/db/spells.h"

namespace headroom {
namespace {

MaybeAmounts AllocatableOf(const Capacity& capacity) {
  return {capacity.allocatable_memory_bytes ? capacity.allocatable_memory_bytes
                                            : capacity.total_memory_bytes,
          capacity.total_cpu_cores};
}

void RaiseExactPeak(Peak& peak, std::optional<double> amount, const Window& within) {
  if (amount > peak.amount) peak = {amount, amount, within, true};
}

// Adds one node's rows from each file in turn.
class NodeMeter {
 public:
  NodeMeter(const Grid& grid, NodeTrack& track) : grid_(grid), track_(track) {
    for (const Resource resource : kResources) {
      track.sides[resource].allocatable.resize(grid.steps);
      track.sides[resource].used.resize(grid.steps);
      known_ms_[resource].resize(grid.steps);
    }
  }

  void TurnToNextFile() { spell_ = -1; }

  void Add(Connection& db, int64_t row, const Window& span, const Summary& summary) {
    if (std::exchange(spell_, summary.spell) != summary.spell) {
      capacity_ = ReadCapacity(db, row, spell_);
    }
    // Long samples reach back from the bucket in which they end.
    const Window covered{std::min(span.from_ms, span.to_ms - summary.covered_ms), span.to_ms};
    for (const Resource resource : kResources) {
      const bool is_memory = resource == Resource::kMemory;
      const Metric metric = UseMetric(resource);
      NodeTrack::Side& side = track_.sides[resource];
      RaiseExactPeak(side.machine_peak, summary.Max(metric), span);
      RaiseExactPeak(side.containers_peak,
                     summary.Max(is_memory ? Metric::kContainersMemory : Metric::kContainersCpu),
                     span);
      RaiseIfKnown(side.peak_allocated, is_memory
                                            ? summary.Max(Metric::kAllocatedMemory)
                                            : RatioIfKnown(summary.Max(Metric::kAllocatedVcores),
                                                           1 / capacity_.cores_per_vcore()));
      AddToSteps(resource, covered, summary);
    }
  }

 private:
  void AddToSteps(Resource resource, const Window& covered, const Summary& summary) {
    NodeTrack::Side& side = track_.sides[resource];
    const std::optional<double> mean = summary.Mean(UseMetric(resource));
    const double known_share = static_cast<double>(summary.part(UseMetric(resource)).covered_ms) /
                               static_cast<double>(std::max<int64_t>(1, covered.length_ms()));
    const size_t last = grid_.StepOf(covered.to_ms);
    for (size_t step = grid_.StepOf(covered.from_ms + 1); step <= last; ++step) {
      if (step == last || !side.allocatable[step])
        side.allocatable[step] = AllocatableOf(capacity_)[resource];
      const double weight_ms =
          known_share * static_cast<double>(OverlapMs(covered, grid_.Span(step)));
      if (!mean || weight_ms == 0) continue;
      double& known_ms = known_ms_[resource][step];
      known_ms += weight_ms;
      const double so_far = side.used[step].value_or(0);
      side.used[step] = so_far + (*mean - so_far) * weight_ms / known_ms;
    }
  }

  const Grid& grid_;
  NodeTrack& track_;
  PerResource<std::vector<double>> known_ms_;
  int64_t spell_ = -1;
  Capacity capacity_;
};

}  // namespace

MaybeAmounts NodeTrack::Allocatable() const { return AllocatableOf(capacity); }

MaybeAmounts NodeTrack::Total() const {
  return {capacity.total_memory_bytes, capacity.total_cpu_cores};
}

NodeTracks FindNodes(Fleet& fleet, const Window& window, const Selection& selection) {
  NodeTracks nodes;
  for (Recording& recording : fleet.recordings) {
    for (Cursor rows = recording.db.Query("SELECT id, name FROM _node"); rows.Next();) {
      const int64_t row = rows.Int(0);
      const std::optional<int64_t> spell = recording.db.Int(
          "SELECT max(spell) FROM _node_spell WHERE node = ? AND from_ms < ?", row, window.to_ms);
      const Capacity capacity = ReadCapacity(recording.db, row, spell.value_or(0));
      if (!selection.AdmitsNode(rows.Text(1), capacity.partition)) continue;
      NodeTrack& node = nodes[rows.Text(1)];
      Spans sampled = CoverageOf(recording, row, window);
      if (node.sampled.empty() ||
          (!sampled.empty() && sampled.back().to_ms > node.sampled.back().to_ms)) {
        node.capacity = capacity;
      }
      sampled.insert(sampled.end(), node.sampled.begin(), node.sampled.end());
      node.sampled = Union(std::move(sampled));
    }
  }
  return nodes;
}

void MeasureNodes(Fleet& fleet, const Plan& plan, const Grid& grid, NodeTracks& nodes) {
  std::map<std::string, NodeMeter> meters;
  for (auto& [name, track] : nodes) meters.try_emplace(name, grid, track);
  if (grid.steps == 0) return;
  std::vector<std::map<int64_t, NodeMeter*>> meters_by_row;
  std::vector<Members> selected;
  for (Recording& recording : fleet.recordings) {
    std::map<int64_t, NodeMeter*>& by_row = meters_by_row.emplace_back();
    std::vector<int64_t>& members = selected.emplace_back().emplace();
    for (Cursor rows = recording.db.Query("SELECT id, name FROM _node ORDER BY 1"); rows.Next();) {
      const auto meter = meters.find(rows.Text(1));
      if (meter != meters.end()) by_row[members.emplace_back(rows.Int(0))] = &meter->second;
    }
  }
  const std::vector<Portion> portions = Apportion(fleet, Subject::kNode, plan, selected);
  for (size_t file = 0; file < portions.size(); ++file) {
    Recording& recording = fleet.recordings[file];
    const std::map<int64_t, NodeMeter*>& by_row = meters_by_row[file];
    for (const auto& [row, meter] : by_row) meter->TurnToNextFile();
    ScanVisitor visitor;
    visitor.on_sample = [&](int64_t /*tick*/, int64_t unix_ms, const SampleRow& row) {
      Summary summary;
      summary.Add(row.sample, row.spell);
      by_row.at(row.member)
          ->Add(recording.db, row.member, {unix_ms - row.sample.interval_ms, unix_ms}, summary);
    };
    visitor.on_bucket = [&](int64_t member, Tier tier, int64_t end_ms, const Summary& summary) {
      by_row.at(member)->Add(recording.db, member, {end_ms - SpanMs(tier), end_ms}, summary);
    };
    portions[file].Scan(visitor);
  }
}

}  // namespace headroom
