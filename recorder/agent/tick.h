#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recorder/collect/over_limit.h"
#include "schema/model/batch.h"

namespace headroom {

// An agent is `run` or `watch`: it samples one process tree as its own user, and has it stored.

inline constexpr size_t kMostAgentLabels = 32;
inline constexpr size_t kLongestAgentNameBytes = 1024;
inline constexpr size_t kLongestAgentLabelBytes = 256;  // Its key and value together.
inline constexpr size_t kMostAgentCrossings = 32;
inline constexpr double kMostAgentBytes = 0x1p60;
inline constexpr double kFewestAgentCores = 0.001;
inline constexpr double kMostAgentCores = 65'536;
// A tick is stored this soon or merged into a later one. The store takes each tick's time for the
// present, and would end other agents whose leases seemed a minute off.
inline constexpr int64_t kOldestAgentTickMs = 30'000;

// What the user said of a tree.
struct AgentSpec {
  std::string name;
  Labels labels;
  bool pss = false;
  int64_t interval_ms = 1000;
  std::optional<double> memory_bytes;
  std::optional<double> vmem_bytes;
  std::optional<double> cpu_cores;
  std::optional<double> vcores;

  [[nodiscard]] Limits limits() const;
};

// One tick of an agent. It holds nothing that whoever stores it can know better, such as the owner.
struct AgentTick {
  AgentSpec spec;
  int64_t pid = 0;
  int64_t start_ticks = 0;
  int64_t started_ms = 0;
  // It watches another user's process, and so gets a container apart from that user's.
  bool bystander = false;

  int64_t unix_ms = 0;
  int64_t previous_ms = 0;  // The time of its previous sample, or 0.
  std::optional<Sample> sample;
  std::vector<Crossing> crossings;
  std::shared_ptr<const ProcessList> processes;
  bool ended = false;
  std::optional<int64_t> exit_code;
  // It was sent and not answered. Merged with the next, both would be taken for a repeat.
  bool may_be_stored = false;

  // Makes one tick of this and the next: gains add up, and levels are the latest known.
  void Absorb(const AgentTick& next);
};

// Who sends a tick, and on which machine.
struct AgentSetting {
  int64_t uid = 0;
  std::string user;
  std::string boot_key;
  std::string node;
  std::string boot_id;
  Capacity capacity;
};
// This process on this machine.
AgentSetting OwnAgentSetting();

Identity AgentIdentity(const AgentTick& tick, const AgentSetting& setting);
Batch AgentBatch(const AgentTick& tick, const AgentSetting& setting, const std::string& parent_id);

}  // namespace headroom
