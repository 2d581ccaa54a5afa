#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "queries/read/fleet.h"

namespace headroom {

// Which containers a command is about. With nothing in it, all.
struct Selection {
  // Any of these: a name or a glob over names; else a workload or an id; else a pod, its owner, a
  // job name or an array task; else a prefix of an id.
  std::vector<std::string> names;
  // All of these keys, each with any of its values, which may be globs.
  std::vector<std::pair<std::string, std::string>> filters;

  // The rest is for queries to narrow a selection with.
  std::vector<std::string> container_ids;
  std::vector<std::string> event_kinds;  // Where runs with events are wanted: only these count.
  std::function<bool(const Container&)> accepts;
  int64_t ended_since_ms = kAllTime.from_ms;  // Leaves out the runs that ended earlier.

  [[nodiscard]] bool Passes(const Container& container) const;
  // Whether it picks whole nodes, so that what is about a node alone belongs to it too.
  [[nodiscard]] bool CoversNodes() const;
  // Only the filters on node and partition count.
  [[nodiscard]] bool AdmitsNode(const std::string& node, const std::string& partition) const;
};

struct NamedRuns {
  std::vector<std::set<int64_t>> rows;  // By file.
  std::set<std::string> workloads;
};
// Throws NotFound, with the nearest names, for a name that no run has.
NamedRuns FindNamedRuns(Fleet& fleet, const std::vector<std::string>& names);

// Throws NotFound, with the nearest of the known names or else the command that lists them.
[[noreturn]] void RejectUnknown(std::string_view kind, const std::string& name,
                                const std::vector<std::string>& known, std::string_view listing);

// Takes the pause containers out of rows that have a `container`, unless there are no others.
template <typename Rows>
void HidePauses(Rows& rows) {
  const auto is_pause = [](const auto& row) { return row.container.identity.is_pause(); };
  if (!std::ranges::all_of(rows, is_pause)) std::erase_if(rows, is_pause);
}

}  // namespace headroom
