#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/os/descriptor.h"
#include "recorder/sources/link_messages.h"

namespace headroom {

// Hears from rtnetlink of the links in the calling thread's network namespace, and in each
// namespace that has an id (nsid) there. The kernel gives one to the far end of every veth.
class LinkSocket {
 public:
  struct News {
    std::vector<LinkMessage> own_links;  // Oldest first.
    std::vector<int32_t> changed_nsids;  // Other namespaces in which a link came, went or changed.
    bool is_complete = false;            // Else there was too much, and the next call goes on.
  };

  // Nothing without CAP_NET_BROADCAST, which it takes to hear from other namespaces.
  static std::optional<LinkSocket> Open();

  // What has changed since the last call. The first calls also list every link, for which they may
  // wait for the kernel's lock on links. Nothing if news was lost, and the socket is then of no
  // more use.
  [[nodiscard]] std::optional<News> Poll() const;
  // The id of a process's network namespace, if it has one.
  [[nodiscard]] std::optional<int32_t> NsidOf(int64_t pid) const;

 private:
  Descriptor news_;
  Descriptor questions_;
};

}  // namespace headroom
