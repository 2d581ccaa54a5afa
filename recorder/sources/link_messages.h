#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// What rtnetlink says of one link, in a dump or when the link changes.
struct LinkMessage {
  int32_t index = 0;
  std::string name;
  // Only of a veth that still exists and leads to another namespace: that namespace's id.
  std::optional<int32_t> peer_nsid;
};

// Both take one datagram, and pass over what they cannot read.
std::vector<LinkMessage> ParseLinkMessages(std::string_view datagram);
// The answer to RTM_GETNSID. Nothing for an error, or for a namespace that has no id.
std::optional<int32_t> ParseNsidReply(std::string_view datagram);

}  // namespace headroom
