#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "recorder/os/http_session.h"

namespace headroom {

// A server's address, with any path prefix and query that every request to it must carry.
struct ServerUrl {
  std::string base;  // No slash at its end. Fit for a log.
  std::string query;

  // Nothing unless it is http or https, with a host and without a user or password.
  static std::optional<ServerUrl> Parse(const std::string& text);
  bool operator==(const ServerUrl&) const = default;
};

struct HttpReply {
  int64_t status = 0;  // 0 when there was no whole answer.
  std::string body;
  std::string trouble;  // For a log, unless the status is 200.
};

// Asks one of YARN's servers for JSON. For one thread.
class HttpClient {
 public:
  explicit HttpClient(int64_t timeout_ms = 5000) : timeout_ms_(timeout_ms) {}

  // Gives up at once when asked to stop.
  HttpReply Get(const ServerUrl& server, std::string_view path, const std::stop_token& stop);

 private:
  int64_t timeout_ms_;
  HttpSession session_;
};

}  // namespace headroom
