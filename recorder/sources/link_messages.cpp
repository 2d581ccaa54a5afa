#include "recorder/sources/link_messages.h"

#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>

namespace headroom {
namespace {

template <typename Struct>
std::optional<Struct> StructAtStart(std::string_view bytes) {
  std::array<char, sizeof(Struct)> start{};
  if (bytes.copy(start.data(), start.size()) < start.size()) return std::nullopt;
  return std::bit_cast<Struct>(start);
}

// Netlink pads each header and each payload to four bytes.
std::string_view AfterPadded(std::string_view bytes, size_t length) {
  return bytes.substr(std::min(bytes.size(), (length + 3) / 4 * 4));
}

// The payload of the first attribute of a type; empty if there is none.
std::string_view NetlinkAttribute(std::string_view attributes, int type) {
  while (const std::optional<rtattr> header = StructAtStart<rtattr>(attributes)) {
    if (header->rta_len < sizeof(rtattr) || header->rta_len > attributes.size()) break;
    if ((header->rta_type & NLA_TYPE_MASK) == type) {
      return attributes.substr(sizeof(rtattr), header->rta_len - sizeof(rtattr));
    }
    attributes = AfterPadded(attributes, header->rta_len);
  }
  return {};
}

struct NetlinkMessage {
  int type = 0;
  std::string_view payload;
};

std::optional<NetlinkMessage> TakeNetlinkMessage(std::string_view& datagram) {
  const std::optional<nlmsghdr> header = StructAtStart<nlmsghdr>(datagram);
  if (!header || header->nlmsg_len < sizeof(nlmsghdr) || header->nlmsg_len > datagram.size()) {
    return std::nullopt;
  }
  const NetlinkMessage message{
      header->nlmsg_type, datagram.substr(sizeof(nlmsghdr), header->nlmsg_len - sizeof(nlmsghdr))};
  datagram = AfterPadded(datagram, header->nlmsg_len);
  return message;
}

std::string_view UpToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<int32_t> AssignedNsid(std::string_view payload) {
  const std::optional<int32_t> nsid = StructAtStart<int32_t>(payload);
  return nsid >= 0 ? nsid : std::nullopt;
}

}  // namespace

std::vector<LinkMessage> ParseLinkMessages(std::string_view datagram) {
  std::vector<LinkMessage> links;
  while (const std::optional<NetlinkMessage> message = TakeNetlinkMessage(datagram)) {
    if (message->type != RTM_NEWLINK && message->type != RTM_DELLINK) continue;
    const std::optional<ifinfomsg> info = StructAtStart<ifinfomsg>(message->payload);
    // A bridge tells of its ports with the same types, under a family of its own.
    if (!info || info->ifi_family != AF_UNSPEC) continue;
    const std::string_view attributes = AfterPadded(message->payload, sizeof(ifinfomsg));
    LinkMessage& link = links.emplace_back();
    link.index = info->ifi_index;
    link.name = UpToNul(NetlinkAttribute(attributes, IFLA_IFNAME));
    const std::string_view kind =
        UpToNul(NetlinkAttribute(NetlinkAttribute(attributes, IFLA_LINKINFO), IFLA_INFO_KIND));
    if (message->type == RTM_NEWLINK && kind == "veth") {
      link.peer_nsid = AssignedNsid(NetlinkAttribute(attributes, IFLA_LINK_NETNSID));
    }
  }
  return links;
}

std::optional<int32_t> ParseNsidReply(std::string_view datagram) {
  const std::optional<NetlinkMessage> message = TakeNetlinkMessage(datagram);
  if (!message || message->type != RTM_NEWNSID) return std::nullopt;
  return AssignedNsid(
      NetlinkAttribute(AfterPadded(message->payload, sizeof(rtgenmsg)), NETNSA_NSID));
}

}  // namespace headroom
