#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "recorder/agent/tick.h"

namespace headroom {

struct AgentOptions {
  std::filesystem::path database;  // Nothing is stored if it is empty.
  AgentSpec spec;
  // Sees each batch, stored or not, on the calling thread.
  std::function<void(const Batch&)> observe;
};

struct AgentResult {
  int exit_code = 0;  // The command's, for RunTree.
  bool stored = false;
};

// For both, the calling thread must be the only one so far.

// Starts a command and records its tree until it exits. Throws CannotStart.
AgentResult RunTree(const std::vector<std::string>& words, const AgentOptions& options);
// Records a process's tree until the process exits, or until SIGINT, SIGTERM or SIGHUP. Without a
// name it takes the process's. Throws Error if there is no such process.
AgentResult WatchTree(int64_t pid, AgentOptions options);

}  // namespace headroom
