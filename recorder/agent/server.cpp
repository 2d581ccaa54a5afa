#include "recorder/agent/server.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>

#include "recorder/agent/wire.h"
#include "recorder/os/log.h"

namespace headroom {
namespace {

// Well within the descriptors that the collector leaves free.
constexpr size_t kMostAgentConnections = 128;
constexpr int64_t kMostConnectionsPerUser = 16;
constexpr int kAgentSilenceMs = 2000;

}  // namespace

AgentServer::AgentServer(const std::filesystem::path& database,
                         AgentRequestHandler::Recorder recorder, BatchQueue& queue)
    : listener_(AgentSocketOf(database)),
      handler_(database, std::move(recorder), queue, SystemClock()),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw Error("cannot make an eventfd: " + LastSystemError());
}

AgentServer::~AgentServer() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void AgentServer::Start() {
  thread_ = std::thread([this] { Serve(); });
}

void AgentServer::Serve() {
  while (true) {
    std::vector<pollfd> wanted{{stop_.get(), POLLIN, 0}, {listener_.socket().get(), POLLIN, 0}};
    for (const Client& client : clients_) wanted.push_back({client.socket.get(), POLLIN, 0});
    poll(wanted.data(), wanted.size(), clients_.empty() ? -1 : kAgentSilenceMs / 4);
    if (wanted[0].revents != 0) return;
    const int64_t now_us = SystemClock().MonotonicUs();
    for (size_t index = 0; index < clients_.size(); ++index) {
      if (wanted[index + 2].revents == 0) continue;
      Reply(clients_[index]);
      clients_[index].deadline_us = 0;
    }
    std::erase_if(clients_, [&](const Client& client) { return client.deadline_us < now_us; });
    if (wanted[1].revents != 0) AcceptSome();
  }
}

// Few at a time, so that agents who came together are served before their user's share is full.
void AgentServer::AcceptSome() {
  for (int64_t count = 0; count < kMostConnectionsPerUser / 2; ++count) {
    Client client{.deadline_us = SystemClock().MonotonicUs() + (int64_t{kAgentSilenceMs} * 1000)};
    client.socket = listener_.Accept(client.peer);
    if (!client.socket) {
      // Out of descriptors, the listener stays ready and would be polled in a tight loop.
      if (count == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return;
    }
    const int64_t of_user = std::ranges::count_if(
        clients_, [&](const Client& other) { return other.peer.uid == client.peer.uid; });
    if (of_user < kMostConnectionsPerUser && clients_.size() < kMostAgentConnections) {
      clients_.push_back(std::move(client));
    }
  }
}

void AgentServer::Reply(const Client& client) {
  const auto message = ReceiveMessage(client.socket, kLongestAgentMessageBytes + 1, 0);
  if (message) SendMessage(client.socket, handler_.Answer(*message, client.peer));
}

}  // namespace headroom
