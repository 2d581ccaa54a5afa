#include "recorder/sources/link_messages.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

namespace headroom {

bool FuzzNetlink(std::string_view input) {
  const std::optional<int32_t> nsid = ParseNsidReply(input);
  Require(nsid.value_or(0) >= 0, "a namespace's id is not negative");
  bool has_veth = false;
  for (const LinkMessage& link : ParseLinkMessages(input)) {
    Require(link.peer_nsid.value_or(0) >= 0, "a peer's id is not negative");
    Require(input.find(link.name) != std::string_view::npos, "a name is part of the input");
    has_veth = has_veth || link.peer_nsid;
  }
  return nsid || has_veth;
}

}  // namespace headroom
