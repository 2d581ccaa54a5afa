#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "recorder/naming/description.h"
#include "recorder/naming/options.h"
#include "recorder/os/directory.h"

namespace headroom {

// Looks containers up away from the sampling path. Only the collector's thread calls it, and no
// call but AwaitFirstLooks waits for a file or a server.
class Namer {
 public:
  Namer(const Directory& host_root, const NamingOptions& options);
  Namer(const Namer&) = delete;
  Namer& operator=(const Namer&) = delete;
  ~Namer();

  // A new container, or one whose pid or limits changed, or that ended. After its end it is looked
  // up a few more times within kLastWordMs, and then forgotten.
  void Watch(Sighting sighting);
  // Returns once every new container has been tried once in local files, or after the timeout.
  void AwaitFirstLooks(int64_t timeout_ms);
  // The whole new description, by container_id, of each that changed since the last call.
  std::vector<std::pair<std::string, Description>> TakeUpdates();
  [[nodiscard]] NodeGrant node_grant() const;

 private:
  struct Lane;

  std::unique_ptr<Lane> system_;
  // Home folders may be on a file server that hangs, which must not hold up the other containers.
  std::unique_ptr<Lane> users_;
};

}  // namespace headroom
