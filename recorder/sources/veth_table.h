#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/os/directory.h"
#include "recorder/sources/link_socket.h"
#include "recorder/sources/traffic.h"

namespace headroom {

// The veths that lead from the recorder's network namespace to others, with their counters.
// Netlink tells where each leads. The counters come from net/dev, since netlink would give them
// only under a lock that the kernel holds while it sets links up and tears them down.
class VethTable {
 public:
  struct Veth {
    DeviceBytes bytes;  // At this end, as of the start of the tick.
    int32_t index = 0;
    int32_t peer_nsid = 0;
  };

  // It stays empty unless the host's /proc is the kernel's, with the pids that the recorder sees.
  explicit VethTable(const Directory& host_root);

  // `host_links` is the net/dev of pid 1, which was read just before.
  void StartTick(int64_t monotonic_ms, const Traffic& host_links);

  // Whether it knows of any veth, and has heard all the news.
  [[nodiscard]] bool is_usable() const { return is_trusted_ && has_all_news_ && !veths_.empty(); }
  // The veth that leads to a process's namespace, if there is exactly one. Valid for this tick.
  [[nodiscard]] const Veth* LeadingTo(int64_t pid) const;
  [[nodiscard]] const Veth* Named(std::string_view name) const;
  // Whether it is certain that no link in or to a namespace has changed since the last tick.
  [[nodiscard]] bool IsUnchanged(int32_t nsid) const;
  // For a veth whose counters have missed some traffic. The table is never usable again, which is
  // logged.
  void Distrust(const Veth& veth);

 private:
  void Apply(LinkSocket::News news);
  void SetCounters(const Traffic& links);

  Directory proc_;
  bool is_trusted_;
  bool is_on_host_network_ = false;
  bool has_all_news_ = false;
  std::optional<LinkSocket> socket_;
  std::optional<int64_t> opened_ms_;
  std::vector<Veth> veths_;             // By name.
  std::vector<int32_t> changed_nsids_;  // In order.
};

}  // namespace headroom
