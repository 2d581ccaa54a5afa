#include "recorder/sources/link_socket.h"

#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <iterator>
#include <string>

namespace headroom {
namespace {

// The kernel cuts a dump into datagrams of the reader's size, or larger if one link needs that.
constexpr size_t kLinkDatagramBytes = 16UL * 1024;
// Room for the news of one tick, at about 4 KiB a message. net.core.rmem_max may allow less.
constexpr int kLinkQueueBytes = 4 * 1024 * 1024;
// About 1,400 links. With 10,000 namespaces, the kernel takes 0.1 ms to find the id of each.
constexpr size_t kMostLinkBytesInAPoll = 2UL * 1024 * 1024;

Descriptor RouteSocket() {
  return Descriptor(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE));
}

bool SetSocketOption(const Descriptor& socket, int level, int option, int value) {
  return setsockopt(socket.get(), level, option, &value, sizeof value) == 0;
}

template <typename Payload>
bool SendRouteRequest(const Descriptor& socket, uint16_t type, uint16_t flags,
                      const Payload& payload) {
  struct {
    nlmsghdr header;
    Payload payload;
  } request{{}, payload};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = type;
  request.header.nlmsg_flags = NLM_F_REQUEST | flags;
  return send(socket.get(), &request, sizeof request, 0) == sizeof request;
}

struct LinkDatagram {
  std::string_view bytes;
  std::optional<int32_t> nsid;  // Of the namespace that it is about.
};

// Nothing, with errno set, if there is none or it did not fit.
std::optional<LinkDatagram> ReceiveLinkDatagram(const Descriptor& socket, std::string& buffer) {
  iovec space{buffer.data(), buffer.size()};
  struct {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int32_t))> bytes{};
  } control;
  msghdr message{};
  message.msg_iov = &space;
  message.msg_iovlen = 1;
  message.msg_control = control.bytes.data();
  message.msg_controllen = control.bytes.size();
  const ssize_t length = recvmsg(socket.get(), &message, 0);
  if (length < 0) return std::nullopt;
  if ((message.msg_flags & MSG_TRUNC) != 0) {
    errno = EMSGSIZE;
    return std::nullopt;
  }
  LinkDatagram datagram{std::string_view(buffer).substr(0, length)};
  const cmsghdr* origin = CMSG_FIRSTHDR(&message);
  if (origin != nullptr && origin->cmsg_type == NETLINK_LISTEN_ALL_NSID) {
    std::memcpy(&datagram.nsid.emplace(), CMSG_DATA(origin), sizeof(int32_t));
  }
  return datagram;
}

}  // namespace

std::optional<LinkSocket> LinkSocket::Open() {
  LinkSocket sockets;
  sockets.news_ = RouteSocket();
  sockets.questions_ = RouteSocket();
  const Descriptor& news = sockets.news_;
  sockaddr_nl address{};
  address.nl_family = AF_NETLINK;
  address.nl_groups = RTMGRP_LINK;
  // The dump comes through the same socket as the changes, so that the two stay in order.
  const bool is_open =
      news && sockets.questions_ &&
      SetSocketOption(news, SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, 1) &&
      SetSocketOption(news, SOL_SOCKET, SO_RCVBUF, kLinkQueueBytes) &&
      bind(news.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      SendRouteRequest(news, RTM_GETLINK, NLM_F_DUMP, ifinfomsg{});
  return is_open ? std::optional(std::move(sockets)) : std::nullopt;
}

std::optional<LinkSocket::News> LinkSocket::Poll() const {
  News news;
  std::string buffer(kLinkDatagramBytes, '\0');
  std::optional<int32_t> own_nsid;
  for (size_t bytes = 0; bytes < kMostLinkBytesInAPoll;) {
    const std::optional<LinkDatagram> datagram = ReceiveLinkDatagram(news_, buffer);
    if (!datagram && errno != EAGAIN) return std::nullopt;
    if (!datagram) {
      news.is_complete = true;
      break;
    }
    // A namespace can have an id for itself, and its own news may then carry that.
    if (bytes == 0) own_nsid = NsidOf(static_cast<pid_t>(syscall(SYS_gettid)));
    bytes += datagram->bytes.size();
    if (datagram->nsid && datagram->nsid != own_nsid) {
      news.changed_nsids.push_back(datagram->nsid.value_or(0));
    } else {
      std::ranges::move(ParseLinkMessages(datagram->bytes), std::back_inserter(news.own_links));
    }
  }
  return news;
}

std::optional<int32_t> LinkSocket::NsidOf(int64_t pid) const {
  struct Question {
    uint32_t padded_family = AF_UNSPEC;
    rtattr attribute{sizeof(rtattr) + sizeof(uint32_t), NETNSA_PID};
    uint32_t pid = 0;
  };
  if (!SendRouteRequest(questions_, RTM_GETNSID, 0, Question{.pid = static_cast<uint32_t>(pid)})) {
    return std::nullopt;
  }
  // The kernel has answered by the time that `send` returns.
  std::array<char, 256> reply{};
  const ssize_t length = recv(questions_.get(), reply.data(), reply.size(), 0);
  return length > 0 ? ParseNsidReply({reply.data(), static_cast<size_t>(length)}) : std::nullopt;
}

}  // namespace headroom
