#pragma once

#include <cstdint>
#include <filesystem>
#include <thread>
#include <vector>

#include "recorder/service/guest_desk.h"

namespace headroom {

// The socket beside the database, and the thread that serves it. It waits for no client.
class GuestServer {
 public:
  // The caller holds the recorder's lock, which makes any socket there a stale one. Throws Error.
  GuestServer(const std::filesystem::path& database, GuestDesk::Recorder recorder,
              BatchQueue& queue);
  GuestServer(const GuestServer&) = delete;
  GuestServer& operator=(const GuestServer&) = delete;
  ~GuestServer();

  // Until then, guests wait in the socket's backlog.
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
  GuestDesk desk_;
  Descriptor stop_;
  std::vector<Client> clients_;
  std::thread thread_;
};

}  // namespace headroom
