#include "tests/support/mock_server.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

namespace headroom {
namespace {

bool IsWholeRequest(const std::string& request) {
  constexpr std::string_view kLength = "Content-Length: ";
  const size_t head_end = request.find("\r\n\r\n");
  if (head_end == std::string::npos) return false;
  const size_t length = request.find(kLength);
  return length > head_end ||
         request.size() >= head_end + 4 + std::stoul(request.substr(length + kLength.size(), 20));
}

}  // namespace

MockServer::MockServer() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (!listener_ || bind(listener_.get(), generic, length) != 0 ||
      listen(listener_.get(), 64) != 0 || getsockname(listener_.get(), generic, &length) != 0) {
    throw std::runtime_error("cannot listen on loopback");
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  Serve("*", "", 404);
  thread_ = std::thread([this] { Run(); });
}

MockServer::~MockServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void MockServer::Serve(const std::string& path, const std::string& body, int status,
                       const std::string& headers) {
  const std::scoped_lock lock(mutex_);
  replies_[path] =
      status == kHang
          ? ""
          : fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}",
                        status, body.size(), headers, body);
}

std::vector<std::string> MockServer::Requests() {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

std::string MockServer::ReplyTo(const std::string& request) {
  const size_t start = request.find(' ') + 1;
  const std::string path = request.substr(start, request.find_first_of(" ?", start) - start);
  const std::scoped_lock lock(mutex_);
  requests_.push_back(request);
  return replies_.at(replies_.contains(path) ? path : "*");
}

void MockServer::Run() {
  std::vector<Descriptor> hanging;
  while (Descriptor peer{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const timeval patience{.tv_sec = 10};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      setsockopt(peer.get(), SOL_SOCKET, option, &patience, sizeof patience);
    }
    std::string request;
    std::array<char, 1024> chunk{};
    while (!IsWholeRequest(request)) {
      const ssize_t got = recv(peer.get(), chunk.data(), chunk.size(), 0);
      if (got <= 0) break;
      request.append(chunk.data(), got);
    }
    const std::string reply = ReplyTo(request);
    if (reply.empty()) {
      hanging.push_back(std::move(peer));
    } else {
      send(peer.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    }
  }
}

}  // namespace headroom
