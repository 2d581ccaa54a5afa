#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>

#include "recorder/agent/tick.h"

namespace headroom {

struct Delivery {
  enum class Outcome : uint8_t {
    kDone,
    kBusy,    // Likely to work in a moment.
    kFailed,  // Not until someone mends it.
  };
  Outcome outcome = Outcome::kDone;
  std::string trouble;
  bool queue_is_moving = false;  // Busy because others are taking their turns, and not stuck.
};

// Stores ticks in the file, under its lock, or else through the recorder that holds that. It takes
// off the front those that are stored, and any that is refused. It throws nothing.
Delivery DeliverAgentTicks(const std::filesystem::path& database, const AgentSetting& setting,
                           std::deque<AgentTick>& ticks, bool are_last);

// Whether a recorder of this file is listening, and this user can reach it.
bool RecorderTakesAgents(const std::filesystem::path& database);

}  // namespace headroom
