#pragma once

#include <set>
#include <string>
#include <vector>

#include "recorder/os/directory.h"
#include "recorder/sources/traffic.h"

namespace headroom {

// Which of the host's interfaces carry its traffic. A packet passes a veth, a bridge, a bond and a
// card, and is counted at each; only the card is kept.
class LinkStack {
 public:
  explicit LinkStack(const Directory& host_root) : links_(host_root.Below("sys/class/net")) {}

  std::vector<DeviceBytes> LowestLayer(const std::vector<DeviceBytes>& interfaces);

 private:
  [[nodiscard]] bool IsCard(const std::string& name) const;
  [[nodiscard]] bool LooksVirtual(const std::string& name) const;

  Directory links_;
  std::vector<std::string> names_;  // For which `counted_` was worked out.
  std::set<std::string> counted_;
};

}  // namespace headroom
