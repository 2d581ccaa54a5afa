#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/retention_policy.h"
#include "tools/reports/answer.h"

namespace headroom {

// What `prune` did, or would do by age.
struct Pruning {
  struct OfTier {
    std::string_view name;
    int64_t age_ms = 0;
    int64_t rows_removed = 0;
    int64_t rows_kept = 0;
  };

  RetentionPolicy policy;
  // A raw row that is packed counts as removed from its tier, and as kept in the packed one.
  std::vector<OfTier> tiers;
  int64_t bytes_before = 0;
  std::optional<int64_t> bytes_after;  // Absent for a dry run.
};

std::string RenderPruning(const Pruning& pruning, const Output& output);

}  // namespace headroom
