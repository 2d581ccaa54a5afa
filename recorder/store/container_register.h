#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "recorder/store/event_log.h"
#include "schema/model/batch.h"

namespace headroom {

// The rows of containers and their limits versions. It works out starts, resizes and exits by
// comparing each observation with what the file has. It caches what it wrote, so drop it when a
// transaction fails.
class ContainerRegister {
 public:
  struct Entry {
    int64_t row = 0;
    std::shared_ptr<const Identity> identity;  // Null when only read back from the file.
    std::shared_ptr<const Limits> limits;
    int64_t version = -1;
    bool version_is_open = false;
    bool running = false;
    int64_t listed_in_tick = 0;
    int64_t sampled_in_tick = 0;
    int64_t sampled_ms = 0;
    std::optional<int64_t> lease_ms;  // Agents only.
    std::optional<double> cpu_cores;  // At its latest sample, like the next.
    std::optional<double> memory_bytes;
    bool is_being_set_up = false;
    bool survived_oom_kill = false;
    bool is_unsampled = false;
  };

  // `last_recorder_ms` is when the containers that the file has as running were last seen.
  ContainerRegister(Connection& db, std::optional<int64_t> last_recorder_ms);

  // Samples up to `sealed_tick` are in the rollups, and may no longer be changed.
  void Record(const Batch& batch, const Observation& observation, const TickRow& tick,
              int64_t sealed_tick);
  // Gives a row to a run that died before its first sample. Record its ending within the same tick.
  void StartUnsampled(const Observation& observation, const TickRow& tick);
  // Ends those that the batch should have listed, and agents that have fallen silent.
  void EndMissing(const Batch& batch, const TickRow& tick);
  std::optional<int64_t> RowOf(const std::string& container_id);
  // Adds the summed use and allocation of the running containers, and what pods have `reserved`.
  void AddSums(const Allocation& reserved, Sample& node_sample) const;

 private:
  Entry* Find(const std::string& container_id);
  void Start(Entry& entry, const Observation& observation, const TickRow& tick);
  void FollowLimits(Entry& entry, const std::shared_ptr<const Limits>& limits, int64_t interval_ms,
                    const TickRow& tick);
  void CloseVersion(Entry& entry);
  void End(Entry& entry, const Ending& ending, const TickRow& tick, int64_t sealed_tick);

  Connection& db_;
  std::unordered_map<std::string, Entry> entries_;  // The running, and any other during one tick.
};

}  // namespace headroom
