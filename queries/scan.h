#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "queries/plan.h"
#include "schema/db/sample_row.h"
#include "schema/model/summary.h"

namespace headroom {

// The row ids to read, ascending; nothing means all.
using Members = std::optional<std::vector<int64_t>>;

struct ScanVisitor {
  // A raw sample, with its derived metrics.
  std::function<void(int64_t tick, int64_t unix_ms, const SampleRow& row)> on_sample;
  // A rollup row.
  std::function<void(int64_t member, Tier tier, int64_t end_ms, const Summary& summary)> on_bucket;
  // A rollup row's histograms, if they are wanted.
  std::function<void(int64_t member, const Summary& histograms)> on_histograms;
  // If any are named, rollup rows have only these, and read faster. None may be relative.
  std::vector<Metric> metrics;
};

// Visits each sample of the pieces exactly once: by itself, or within a rollup row.
void Scan(Recording& recording, Subject subject, std::span<const Piece> pieces,
          const Members& members, const ScanVisitor& visitor);

}  // namespace headroom
