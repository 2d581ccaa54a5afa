#pragma once

#include <functional>
#include <memory>

#include "tools/http/access.h"
#include "tools/http/message.h"

namespace headroom {

// What a server serves. None of these may throw.
struct Service {
  // On the network's thread, so it must be quick. It may answer at once, as with a refusal.
  std::function<std::optional<Response>(const Request&)> screen;
  // Urgent requests have one thread to themselves, so that no long query holds them up.
  std::function<bool(const Request&)> is_urgent;
  std::function<Response(const Request&)> answer;
  // About once a second, on the thread of the urgent requests.
  std::function<void(const std::function<bool()>& is_stopping)> tend;
};

// HTTP/1.1 for GET and HEAD, with bounds on headers, connections, time and unsent bytes. An answer
// is whole before its first byte is sent, so a slow client holds nothing but memory.
class HttpServer {
 public:
  // Takes the address, and starts no thread yet. Throws Error.
  HttpServer(const ListenAddress& address, Service service);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  void Start();
  // With the port that it really has.
  [[nodiscard]] ListenAddress address() const;

 private:
  class Engine;

  std::unique_ptr<Engine> engine_;
};

}  // namespace headroom
