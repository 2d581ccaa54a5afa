#pragma once

#include <cstdint>
#include <filesystem>
#include <thread>
#include <vector>

#include "recorder/agent/request_handler.h"

namespace headroom {

// The socket beside the database, and the thread that serves it. It waits for no client.
class AgentServer {
 public:
  // The caller holds the recorder's lock, which makes any socket there a stale one. Throws Error.
  AgentServer(const std::filesystem::path& database, AgentRequestHandler::Recorder recorder,
              BatchQueue& queue);
  AgentServer(const AgentServer&) = delete;
  AgentServer& operator=(const AgentServer&) = delete;
  ~AgentServer();

  // Until then, agents wait in the socket's backlog.
  void Start();

 private:
  struct Client {
    Descriptor socket;
    Peer peer;
    int64_t deadline_us = 0;
  };

  void Serve();
  void AcceptSome();
  void Reply(const Client& client);

  LocalListener listener_;
  AgentRequestHandler handler_;
  Descriptor stop_;
  std::vector<Client> clients_;
  std::thread thread_;
};

}  // namespace headroom
