#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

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

// Asks for JSON. It follows no redirect and uses no proxy, so it contacts only the given server.
// Make it before the threads that use libcurl start; after that it is for one thread.
class HttpClient {
 public:
  explicit HttpClient(int64_t timeout_ms = 5000);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  // Gives up at once when asked to stop.
  HttpReply Get(const ServerUrl& server, std::string_view path, const std::stop_token& stop);

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
};

}  // namespace headroom
