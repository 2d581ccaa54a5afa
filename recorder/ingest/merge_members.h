#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "schema/db/connection.h"
#include "schema/model/time.h"

namespace headroom {

// A container or node of a file that is being merged into another.
struct MergedMember {
  int64_t row = 0;  // In the destination.
  bool is_new = false;
  std::map<int64_t, int64_t> spells;  // The destination's number for each of the source's.
  // When the source sampled it, split by whether the destination has that time already. In order.
  std::vector<Window> fresh;
  std::vector<Window> held;

  [[nodiscard]] int64_t SpellFor(int64_t source_spell) const;
};
// By subject, and then by the source's row.
using MergedMembers = std::array<std::map<int64_t, MergedMember>, kSubjects.size()>;

bool AnyOverlaps(const std::vector<Window>& ordered_spans, const Window& window);

// Gives the destination the source's nodes and containers, with their spells, coverage and events.
MergedMembers MergeMembers(Connection& source, Connection& db);

}  // namespace headroom
