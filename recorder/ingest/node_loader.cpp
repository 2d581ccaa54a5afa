#include "recorder/ingest/node_loader.h"

#include <fmt/core.h>

#include <cmath>

#include "recorder/ingest/tick_loader.h"
#include "recorder/store/node_register.h"
#include "schema/db/totals_row.h"

namespace headroom {
namespace {

struct LoadedNode : NodeEntry {
  Window held{-1, -1};  // The times of its first and last sample in the file.
  Summary gain;
  Window seen;
};

LoadedNode OpenNode(Connection& db, const std::string& name) {
  LoadedNode node{OpenNodeEntry(db, name)};
  if (Cursor held = db.Query("SELECT first_ms, last_ms FROM _node_total WHERE id = ?", node.row);
      held.Next()) {
    node.held = {held.Int(0), held.Int(1)};
  }
  return node;
}

Capacity CapacityOfRow(const StagedRow& row) {
  using enum Slot;
  // Uses are divided by these, and the columns of bytes hold integers.
  const auto amount = [&](Slot slot, bool is_whole) -> std::optional<double> {
    const double value = row.Get(slot).value_or(0);
    if (value < (is_whole ? 1 : 0.001)) return std::nullopt;
    return is_whole ? std::rint(value) : value;
  };
  Capacity capacity{amount(kTotalMemory, true), amount(kTotalCores, false),
                    amount(kAllocatableMemory, true), amount(kAllocatableCores, false)};
  capacity.vcore_is_core = capacity.total_vcores.has_value();
  if (!capacity.allocatable_memory_bytes)
    capacity.allocatable_memory_bytes = capacity.total_memory_bytes;
  if (!capacity.total_vcores) capacity.total_vcores = capacity.total_cpu_cores;
  return capacity;
}

void FollowCapacity(Connection& db, const StagedRow& row, int64_t from_ms, LoadedNode& node) {
  const Capacity capacity = CapacityOfRow(row);
  if (node.version && capacity == node.capacity) return;
  // A machine's cores are known only from its second sample on.
  const bool was_known = node.capacity.total_memory_bytes && node.capacity.total_cpu_cores;
  if (was_known && !(capacity.total_memory_bytes && capacity.total_cpu_cores)) return;
  if (was_known) InsertNodeResize(db, node, capacity, row.unix_ms);
  AddCapacityVersion(db, node, capacity, from_ms);
}

}  // namespace

void LoadStagedNodes(Connection& db, Staging& staging, ImportResult& result) {
  std::vector<std::optional<LoadedNode>> nodes(staging.nodes().size());
  TickLoader ticks(db, Subject::kNode, staging.is_summary);
  int64_t too_early = 0;
  staging.node_rows().ForEach([&](const StagedRow& row) {
    std::optional<LoadedNode>& opened = nodes[row.series];
    LoadedNode& node = opened ? *opened : opened.emplace(OpenNode(db, staging.nodes()[row.series]));
    if (IsHeld(row, node.held.to_ms)) {
      ++(row.unix_ms < node.held.from_ms ? too_early : result.rows_held);
      return;
    }
    const Sample sample =
        SampleOf(row, std::llround(row.Get(Slot::kIntervalMs).value_or(kMinuteMs)));
    const int64_t from_ms = row.unix_ms - sample.interval_ms;
    FollowCapacity(db, row, from_ms, node);
    const int64_t version = node.version.value_or(0);
    const bool follows_on =
        node.gain.samples > 0 && FollowsWithoutGap(node.seen.to_ms, {from_ms, row.unix_ms});
    ticks.Add(row,
              {node.row,
               follows_on ? node.seen.to_ms : from_ms,
               sample.interval_ms,
               {node.row, version, sample}},
              node.capacity.denominators());
    node.seen = {node.gain.samples == 0 ? row.unix_ms : node.seen.from_ms, row.unix_ms};
    node.gain.Add(sample, version);
    ++result.rows_added;
    const Window times = result.times.value_or(node.seen);
    result.times = {std::min(times.from_ms, row.unix_ms), std::max(times.to_ms, row.unix_ms)};
  });
  ticks.Finish();
  for (const std::optional<LoadedNode>& node : nodes) {
    if (node && node->gain.samples > 0)
      AddToTotals(db, Subject::kNode, node->row, node->gain, node->seen);
  }
  if (too_early == 0) return;
  result.notes.push_back(fmt::format(
      "left out {} rows of nodes that are older than those in the file: import them into a new "
      "file, and merge both with --from headroom",
      too_early));
}

}  // namespace headroom
