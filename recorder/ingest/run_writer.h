#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "recorder/ingest/staging.h"
#include "schema/db/connection.h"

namespace headroom {

// Writes one container's own row, its limits versions and its events, from samples in order of
// time.
class RunWriter {
 public:
  // Goes on from what the file has of it, if anything.
  RunWriter(Connection& db, const Staging& staging, size_t series);

  // Returns the start of the time that the sample accounts for.
  int64_t Follow(const StagedRow& row, const Sample& sample);
  // It held nothing after its latest sample.
  void SwitchOff() { switched_off_ = true; }
  // Records its end, if the input gave one.
  void Finish();

  [[nodiscard]] int64_t row() const { return row_; }
  [[nodiscard]] int64_t node() const { return node_; }
  [[nodiscard]] int64_t version() const { return version_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }

 private:
  void Start(int64_t unix_ms, int64_t from_ms);
  void Resume();
  void FollowLimits(const StagedRow& row, int64_t from_ms, bool was_away);

  Connection& db_;
  const Staging& staging_;
  const StagedContainer& container_;
  int64_t row_ = 0;
  int64_t node_ = 0;
  int64_t version_ = -1;
  Limits limits_;
  std::optional<LimitSlots> limit_slots_;  // Of the latest row, which the next mostly repeats.
  int64_t last_ms_ = 0;
  bool ended_ = false;
  bool switched_off_ = false;
};

// For a run that an import knows only the ending of. It may be in the file, or have died unsampled.
void EndRunWithoutNewRows(Connection& db, const StagedContainer& container);

// Ends each running container of the node whose samples stop before the node's do.
void EndAbsentContainers(Connection& db, const std::set<int64_t>& nodes);

}  // namespace headroom
