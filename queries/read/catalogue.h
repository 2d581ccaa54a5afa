#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "queries/read/plan.h"
#include "queries/read/selection.h"
#include "schema/model/overlap.h"

namespace headroom {

// Runs and nodes, each once, however many files have them. They point into the fleet's readers.

// One file's part of a run or node.
struct FileSlice : StoredSeries {
  size_t file = 0;
  Claim claim;  // Empty unless the run or node has other slices.
};

// What a scan reads. No two slices own the same time, so what they give can be added up.
struct Series {
  std::vector<FileSlice> slices;  // In the order of the overlap rule.
};

enum class RunState : uint8_t {
  kUnknown,  // It had not ended, but nothing was sampling it.
  kRunning,
  kExited,
};

struct Run : Series {
  Container container;  // With the start and the end that all files together know of.
  int64_t node_newest_ms = 0;
  size_t last_slice = 0;  // The one with its last sample.

  // Every command asks this. A run's end is its last sample, so it still runs at that instant,
  // unless that is also the node's newest sample. A last sample holds until the next one is due.
  [[nodiscard]] RunState StateAt(int64_t at_ms) const;
  // The limits at that time; if it was not running, the last before it, or else its first.
  [[nodiscard]] const Limits& LimitsAt(int64_t at_ms) const;
  // Its end, or else the time after which its state is unknown.
  [[nodiscard]] int64_t KnownUntilMs() const;
};

struct Node : Series {
  std::string name;
  Spans sampled;
  int64_t newest_ms = kAllTime.from_ms;

  [[nodiscard]] bool IsSampledAt(int64_t at_ms) const;
  // As the file that sampled the node last before that time has it.
  [[nodiscard]] const Capacity& CapacityAt(int64_t at_ms) const;
};

// By name.
std::deque<Node> CatalogueNodes(Fleet& fleet, const Plan& plan);

enum class RunsWanted : uint8_t { kLiving, kWithEvents, kLivingOrWithEvents };
// The selected runs that lived in the plan's window. A few others may come with them.
// Throws NotFound for an unknown name.
std::deque<Run> CatalogueRuns(Fleet& fleet, const Plan& plan, const Selection& selection,
                              RunsWanted wanted = RunsWanted::kLiving);

// Those of all files that touch the window, in the order of the overlap rule.
std::vector<ReservationPeriod> ReadReservations(Fleet& fleet, const Window& window);

// A note for when the selection has no sample in the window: when it was last seen, or what to try.
std::string ExplainAbsence(Fleet& fleet, const Selection& selection);

}  // namespace headroom
