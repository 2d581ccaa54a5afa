#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/os/descriptor.h"

namespace headroom {

// Unix sockets that carry whole messages. Their paths may be of any length, and no call blocks
// beyond its timeout.

// The other end as the kernel knows it. The pid is 0 if it is outside this pid namespace.
struct Peer {
  int64_t uid = -1;
  int64_t pid = 0;
};

// A socket that every user who can reach its folder may connect to. Its file goes when it does.
class LocalListener {
 public:
  // Replaces a socket that was left behind, but no other kind of file. Throws Error.
  explicit LocalListener(std::filesystem::path path);
  LocalListener(const LocalListener&) = delete;
  LocalListener& operator=(const LocalListener&) = delete;
  ~LocalListener();

  // None if nobody is waiting, or if descriptors have run out.
  [[nodiscard]] Descriptor Accept(Peer& peer) const;
  [[nodiscard]] const Descriptor& socket() const { return socket_; }

 private:
  std::filesystem::path path_;
  Descriptor socket_;
};

// None, with errno set, if nobody listens or the listener's backlog is full (EAGAIN).
Descriptor ConnectLocal(const std::filesystem::path& path);
bool SendMessage(const Descriptor& socket, std::string_view message);
// Nothing after the timeout or a hangup. A longer message is cut to `most_bytes`.
std::optional<std::string> ReceiveMessage(const Descriptor& socket, size_t most_bytes,
                                          int timeout_ms);

}  // namespace headroom
