#include "recorder/os/local_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdio>

#include "recorder/os/log.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

Descriptor NewLocalSocket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool FitsAnAddress(const std::string& path) { return path.size() < sizeof(sockaddr_un::sun_path); }

// `call` is bind or connect.
bool CallWithAddress(decltype(connect)* call, const Descriptor& socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool BindToPath(const Descriptor& socket, const std::filesystem::path& path) {
  if (FitsAnAddress(path)) return CallWithAddress(bind, socket, path);
  // An open folder has a short name in /proc, and a bound socket can be renamed.
  const Descriptor folder(open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  const std::string brief =
      fmt::format("/proc/self/fd/{}/.headroom-{}.sock", folder.get(), getpid());
  if (!folder || !CallWithAddress(bind, socket, brief)) return false;
  if (std::rename(brief.c_str(), path.c_str()) == 0) return true;
  const int failure = errno;
  unlink(brief.c_str());
  errno = failure;
  return false;
}

// Follows no link that someone has put in the socket's place. fchmodat can do that only from
// glibc 2.32 on.
bool OpenToAllUsers(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return false;
  errno = ENOTSOCK;
  return S_ISSOCK(status.st_mode) &&
         chmod(fmt::format("/proc/self/fd/{}", file.get()).c_str(), 0666) == 0;
}

}  // namespace

LocalListener::LocalListener(std::filesystem::path path)
    : path_(std::move(path)), socket_(NewLocalSocket()) {
  if (struct stat status{}; lstat(path_.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode)) throw Error(fmt::format("{} is not a socket", path_.string()));
    unlink(path_.c_str());
  }
  if (!socket_ || !BindToPath(socket_, path_) || listen(socket_.get(), SOMAXCONN) != 0 ||
      !OpenToAllUsers(path_)) {
    throw Error(fmt::format("cannot listen on {}: {}", path_.string(), LastSystemError()));
  }
}

LocalListener::~LocalListener() { unlink(path_.c_str()); }

Descriptor LocalListener::Accept(Peer& peer) const {
  Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  ucred who{};
  socklen_t size = sizeof who;
  if (!client || getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &who, &size) != 0) return {};
  peer = {who.uid, who.pid};
  return client;
}

Descriptor ConnectLocal(const std::filesystem::path& path) {
  std::string name = path;
  Descriptor file;
  if (!FitsAnAddress(name)) {
    file = Descriptor(open(name.c_str(), O_PATH | O_CLOEXEC));
    if (!file) return {};
    name = fmt::format("/proc/self/fd/{}", file.get());
  }
  Descriptor socket = NewLocalSocket();
  if (!socket || !CallWithAddress(connect, socket, name)) return {};
  return socket;
}

bool SendMessage(const Descriptor& socket, std::string_view message) {
  return send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) == std::ssize(message);
}

std::optional<std::string> ReceiveMessage(const Descriptor& socket, size_t most_bytes,
                                          int timeout_ms) {
  pollfd wanted{.fd = socket.get(), .events = POLLIN};
  if (poll(&wanted, 1, timeout_ms) <= 0) return std::nullopt;
  std::string message(most_bytes, '\0');
  const ssize_t got = recv(socket.get(), message.data(), message.size(), 0);
  if (got <= 0) return std::nullopt;
  message.resize(got);
  return message;
}

}  // namespace headroom
