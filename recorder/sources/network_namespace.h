#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/os/directory.h"
#include "recorder/sources/traffic.h"

namespace headroom {

struct NetworkReading {
  std::string namespace_key;  // Equal for processes that share their network.
  Traffic interfaces;
};

// Reads a process's network counters. The file is never kept open, since that would keep a dead
// container's namespace and veth alive.
class NetworkReader {
 public:
  explicit NetworkReader(const Directory& host_root);

  // Nothing when the process is gone.
  [[nodiscard]] std::optional<NetworkReading> Read(int64_t pid) const;
  [[nodiscard]] bool IsHostNetwork(const NetworkReading& reading) const;

 private:
  [[nodiscard]] std::optional<NetworkReading> ReadFolder(const std::string& process) const;

  Directory proc_;
  bool is_kernel_;
};

}  // namespace headroom
