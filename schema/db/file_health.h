#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/db/open.h"
#include "schema/db/packs.h"
#include "schema/model/batch.h"
#include "schema/model/retention_policy.h"

namespace headroom {

// The rows of containers and nodes that a tier has up to a time.
struct TierContents {
  Tier tier = Tier::kRaw;
  int64_t rows = 0;
  std::optional<int64_t> oldest_ms;
  std::optional<int64_t> newest_ms;
};
// The raw tier without its packed samples.
TierContents ContentsOf(Connection& db, Tier tier, int64_t up_to_ms = kForever);

// The samples in each packed tick, in order of id. Counting them decodes every chunk.
struct PackedTick {
  int64_t id = 0;
  int64_t unix_ms = 0;
  int64_t container_samples = 0;
  int64_t samples = 0;  // With those of nodes.
};
std::vector<PackedTick> CountPackedSamples(Connection& db, DamagedChunks& damaged);
TierContents ContentsOf(std::span<const PackedTick> ticks, int64_t up_to_ms = kForever);

// The recorder over the last day of the file.
struct RecorderHealth {
  int64_t ticks = 0;
  int64_t interval_ms = 0;  // At its newest tick, like `newest_ms` and `errors`.
  int64_t newest_ms = 0;
  int64_t errors = 0;
  double mean_tick_us = 0;
  int64_t longest_tick_us = 0;
  int64_t skipped_ticks = 0;
  int64_t dropped_ticks = 0;
  int64_t deepest_queue = 0;
};

struct FileHealth {
  std::filesystem::path file;
  std::vector<std::string> faults;  // Empty for a sound file. With one, the rest may be missing.
  int64_t format = 0;
  FileSizes sizes;
  RetentionPolicy policy;
  int64_t containers = 0;
  std::vector<TierContents> tiers;
  TierContents packed;
  std::optional<RecorderHealth> recorder;
};

// Reads the whole file: SQLite's own check, and then that the tables agree with each other.
FileHealth ExamineFile(const std::filesystem::path& file);

}  // namespace headroom
