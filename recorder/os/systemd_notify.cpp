#include "recorder/os/systemd_notify.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "recorder/os/descriptor.h"
#include "schema/model/quantity.h"

namespace headroom {

void NotifySystemd(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable == nullptr ? "" : variable;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.front() == '@') address.sun_path[0] = '\0';  // An abstract socket.
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!sender) return;
  sendto(sender.get(), state.data(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

std::optional<int64_t> WatchdogTimeoutMs() {
  const char* variable = std::getenv("WATCHDOG_USEC");
  const std::optional<double> timeout_us = ParseNumber(variable == nullptr ? "" : variable);
  if (!timeout_us || *timeout_us < 1000 || *timeout_us > 1e15) return std::nullopt;
  return static_cast<int64_t>(*timeout_us / 1000);
}

}  // namespace headroom
