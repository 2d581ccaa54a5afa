#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/calendar.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"

namespace headroom {

// What an import refuses. Each is far above any real input.
inline constexpr int64_t kLongestLineBytes = 1 * kMiB;
inline constexpr int64_t kLargestInputBytes = 64 * kGiB;
inline constexpr int64_t kMostTitleLines = 100;
inline constexpr size_t kMostColumns = 4096;
inline constexpr size_t kMostImportedContainers = 1'000'000;
inline constexpr int64_t kLongestIntervalMs = 31 * kDayMs;
inline constexpr int64_t kLatestImportedMs = 7'258'118'400'000;  // The year 2200.

// --column NAME=HEADER*FACTOR
struct ColumnMapping {
  std::string name;
  std::string header;
  double factor = 1;
};

// How times without a zone are read.
struct Zone {
  bool local = false;     // By the rules of the process's zone.
  int64_t offset_ms = 0;  // Otherwise, this far ahead of UTC.
};

struct ImportOptions {
  std::vector<ColumnMapping> columns;
  std::optional<DateOrder> date_order;
  std::optional<char> decimal_mark;
  std::optional<SizePrefixes> size_prefixes;  // What G and GB mean.
  std::optional<Zone> zone;
  std::optional<int64_t> interval_ms;
  std::optional<int64_t> node_memory_bytes;
  std::string name;               // For rows without one.
  std::string node = "imported";  // The same.
};

// Is told often what is being done, and the share of it that is done.
using ImportProgress = std::function<void(std::string_view activity, double share)>;

// Shows the progress within one input as that of all.
inline ImportProgress PartOfProgress(const ImportProgress& progress, size_t index, size_t count) {
  return [=](std::string_view activity, double share) {
    progress(activity, (static_cast<double>(index) + share) / static_cast<double>(count));
  };
}

inline void NoteOnce(std::vector<std::string>& notes, const std::string& note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(note);
}

struct ImportResult {
  int64_t rows_added = 0;
  int64_t rows_held = 0;      // Already in the file.
  int64_t rows_repeated = 0;  // With the container and time of another row of this import.
  int64_t rollups_added = 0;  // Merges only.
  int64_t containers = 0;
  std::optional<Window> times;  // Of the first and last row added.
  std::vector<std::string> notes;
};

}  // namespace headroom
