#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "recorder/agent/tick.h"

namespace headroom {

// An agent connects, sends one tick as JSON, and reads one reply. Any reply but these two is the
// reason for a refusal, which is final.
inline constexpr std::string_view kAgentAccepted = "ok";
inline constexpr std::string_view kAgentRetry = "busy";
inline constexpr size_t kLongestAgentMessageBytes = 64UL * 1024;

// FILE.sock, beside the file that any links lead to.
std::filesystem::path AgentSocketOf(const std::filesystem::path& database);

std::string EncodeAgentTick(const AgentTick& tick);
// Trusts nothing. Throws Error unless each part is within its bounds, and the time is about `now`.
AgentTick DecodeAgentTick(std::string_view message, const Instant& now);

}  // namespace headroom
