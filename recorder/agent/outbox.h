#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <thread>

#include "recorder/agent/tick.h"

namespace headroom {

// Keeps waiting ticks few and fresh by merging the oldest. That loses detail, but no total.
void CompactAgentTicks(std::deque<AgentTick>& ticks, int64_t now_ms);

// The thread that has an agent's ticks stored, so that no disk, lock or recorder delays the agent's
// sampling or its signals. Of all that goes wrong it logs one line.
class AgentOutbox {
 public:
  AgentOutbox(const std::filesystem::path& database, const AgentSetting& setting);
  AgentOutbox(const AgentOutbox&) = delete;
  AgentOutbox& operator=(const AgentOutbox&) = delete;
  ~AgentOutbox() { Finish(); }

  void Post(AgentTick tick);
  // Gives what is left a few seconds. Returns whether every tick was stored.
  bool Finish();

 private:
  class Sender;

  std::shared_ptr<Sender> sender_;  // Shared with the thread, which a hung disk can strand.
  std::thread thread_;
};

}  // namespace headroom
