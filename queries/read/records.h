#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/batch.h"
#include "schema/model/spans.h"
#include "schema/model/summary.h"
#include "schema/model/tier.h"

namespace headroom {

// What FileReader gives: the contents of one file, free of its tables.

// Who one run is, and how it ended.
struct Container {
  Identity identity;
  std::string node;
  std::string partition;  // Its own label, or else its node's.
  std::optional<int64_t> ended_ms;
  Ending ending;

  // For --by and --filter: node, partition, runtime, workload, name, image or a label.
  [[nodiscard]] std::string ValueOf(const std::string& key) const;
  // The same for the containers of one pod, and empty outside a pod.
  [[nodiscard]] std::string PodKey() const;
  // From its start to its end, or to `to_ms` if that is earlier.
  [[nodiscard]] Window LifeUpTo(int64_t to_ms) const;
};

// A run's limits or a node's capacity, for as long as they stayed the same. Rows refer to it by its
// number.
template <typename Value>
struct Versioned {
  int64_t number = 0;
  Window valid;  // It ends at INT64_MAX while it lasts.
  std::shared_ptr<const Value> value;
};

// `versions` are in order of number. Where the number has expired, its successor stands in.
template <typename Value>
const Value& VersionNumbered(const std::vector<Versioned<Value>>& versions, int64_t number) {
  if (versions.size() == 1) return *versions.front().value;
  static const Value unknown;
  const auto found = std::ranges::lower_bound(versions, number, {}, &Versioned<Value>::number);
  return versions.empty() ? unknown : *(found == versions.end() ? versions.back() : *found).value;
}

// A tick may be stored this much later than it was due.
inline constexpr int64_t kTickDelayMs = 2 * kSecondMs;

struct StoredNode {
  int64_t row = 0;
  std::string name;
  std::vector<Versioned<Capacity>> capacities;
  Spans sampled;             // Exact at any age.
  int64_t newest_ms = 0;     // The end of those spans, unless a wrong clock left later ones.
  int64_t interval_ms = 0;   // At that time.
  bool has_samples = false;  // Otherwise it is known only from its containers' samples.

  // Its last sample holds until the next one is due.
  [[nodiscard]] bool IsSampledAt(int64_t at_ms) const {
    return Overlaps(sampled, {at_ms - 1, at_ms}) ||
           Window{newest_ms, newest_ms + interval_ms + kTickDelayMs}.Holds(at_ms);
  }
  [[nodiscard]] const std::string& partition() const {
    return VersionNumbered(capacities, INT64_MAX).partition;
  }
};

// The rows that one file has of a run or a node.
struct StoredSeries {
  int64_t row = 0;
  const StoredNode* node = nullptr;
  Window extent;                          // From the start of its first sample to its last.
  int64_t stands_ms = 0;                  // How long its last sample is taken to hold.
  bool is_unsampled = false;              // It died before its first sample.
  bool is_open = true;                    // The file has not seen it end.
  std::vector<Versioned<Limits>> limits;  // Of a run.
};

// What a name on the command line may refer to. The text is valid only during the visit.
struct RunNames {
  int64_t row = 0;
  std::string_view name, workload, container_id, runtime_id, labels_json;
};

// A part of a window, and the tier that answers it. A rollup's part is whole buckets.
struct Segment {
  Tier tier = Tier::kRaw;
  Window window;
};

struct Projection {
  // All, if none is named. Of those named, a relative metric is in a rollup only where the limits
  // changed, and a count that is zero throughout the file may come as unknown.
  std::vector<Metric> metrics;
  bool histograms = false;
};

// A raw sample or a rollup row, which the visitor may change.
struct StoredRow {
  Tier tier = Tier::kRaw;
  int64_t tick = 0;  // Of a raw sample. Ticks are in the order of writing, whatever the clock said.
  int64_t end_ms = 0;
  int64_t version = 0;  // Of the limits or capacity at its last sample.
  Sample* sample = nullptr;
  Summary* rollup = nullptr;
};

struct StoredEvent {
  int64_t unix_ms = 0;
  std::string kind;
  const StoredNode* node = nullptr;
  std::optional<int64_t> run_row;
  std::string detail_json;
};

struct StoredProcessList : ProcessList {
  int64_t unix_ms = 0;
};

enum class Pick : uint8_t { kFirst, kLast };

// A run is strained at a sample that reaches any of these, or in which it was refused a fork.
struct StrainThresholds {
  double memory_used_ratio = 0;
  double pids_used_ratio = 0;
  double cpu_throttled_ratio = 0;
  double memory_pressure_ratio = 0;
};

// What a scheduler held for a pod beyond its running containers, for as long as that was the same.
struct ReservationPeriod {
  Container pod;  // To be filtered and grouped like a container.
  const StoredNode* node = nullptr;
  Window valid;   // It ends at INT64_MAX while it lasts.
  Limits limits;  // Requests only.

  [[nodiscard]] bool IsHeldAt(int64_t at_ms) const {
    return valid.Holds(at_ms) && node->IsSampledAt(at_ms);
  }
};

// How the runs that a file still lists have ended. One with an unknown exit code is only launched.
struct Outcomes {
  int64_t launched = 0;
  int64_t completed = 0;
  int64_t failed = 0;
  int64_t killed = 0;  // By SIGKILL or SIGTERM, for lack of memory, or by YARN.
};

// Where a tick is in a file. The time tells it from a tick of another file with the same id.
struct TickMark {
  int64_t id = 0;
  int64_t unix_ms = 0;

  bool operator==(const TickMark&) const = default;
};

struct StoredTick {
  TickMark mark;
  int64_t node = 0;
  int64_t interval_ms = 0;
  std::optional<Health> health;  // If the recorder wrote it.
};

}  // namespace headroom
