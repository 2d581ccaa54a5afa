#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "recorder/agent/claim.h"
#include "recorder/collect/batch_queue.h"
#include "recorder/os/clock.h"
#include "recorder/os/local_socket.h"

namespace headroom {

// What an agent's batch needs from the recorder.
struct AgentHost {
  Directory proc{"/proc"};
  std::string node;
  std::string boot_id;
  Capacity capacity;
};

// The daemon's side of an agent's message: judges it, and queues what may be stored. Any local user
// may have sent it. For one thread.
class AgentRequestHandler {
 public:
  // Both are called on the handler's thread.
  struct Recorder {
    std::function<AgentHost()> host;
    // As Collector::HolderOf.
    std::function<std::string(int64_t pid, std::string_view membership)> holder_of;
  };

  // The queue and the clock must outlive it.
  AgentRequestHandler(std::filesystem::path database, Recorder recorder, BatchQueue& queue,
                      const Clock& clock);

  // Returns the reply.
  std::string Answer(std::string_view message, const Peer& peer);

 private:
  struct User {
    std::string name;
    double ticks_allowed = 0;
    int64_t active_monotonic_ms = 0;
  };
  struct Known {
    AgentClaim claim;
    int64_t active_monotonic_ms = 0;
  };

  User& UserOf(int64_t uid, const Instant& now);
  void Take(AgentTick tick, const Peer& peer, const std::string& user, const Instant& now);
  void ForgetIdle(const Instant& now);

  std::filesystem::path database_;
  Recorder recorder_;
  BatchQueue& queue_;
  const Clock& clock_;
  std::string boot_key_;
  std::map<int64_t, User> users_;
  std::map<std::string, Known> known_;  // By container_id. It is ahead of the file by the queue.
  int64_t swept_monotonic_ms_ = 0;
};

}  // namespace headroom
