#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

struct Url {
  std::string origin;  // Scheme, host and port: fit for a log.
  std::string path;
  std::string query;
  bool has_credentials = false;

  // Nothing unless it is http or https, with a host.
  static std::optional<Url> Parse(const std::string& text);
};

std::string PercentEncoded(const std::string& text);

// Throws Error unless the file can be read, or its name is empty.
void RequireReadableCertificates(const std::string& ca_file);

// Those of the headers that name a tenant, each after a blank.
std::string TenantOf(const std::vector<std::string>& headers);

struct HttpCall {
  std::string url;
  std::vector<std::string> headers;
  std::optional<std::string_view> body;  // Makes it a POST.
  int64_t timeout_ms = 0;
  std::string ca_file;  // In place of the system's certificates.
  // Is given the reply piece by piece. What it throws ends the call, and is thrown on.
  std::function<void(std::string_view)> take;
};

struct HttpOutcome {
  int64_t status = 0;   // 0 when there was no whole answer.
  std::string trouble;  // Why there was none.
  int64_t retry_after_ms = 0;
  bool is_timeout = false;  // It was connected, and the answer took too long.
};

// Calls that share their connections, for one thread at a time. It follows no redirect and uses no
// proxy, so it contacts only the address that it is given.
class HttpSession {
 public:
  HttpSession();
  HttpSession(const HttpSession&) = delete;
  HttpSession& operator=(const HttpSession&) = delete;
  ~HttpSession();

  // Gives up when asked to stop. A POST that is on its way first gets a second to be answered, so
  // that it need not be repeated.
  HttpOutcome Make(const HttpCall& call, const std::stop_token& stop = {});

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
};

}  // namespace headroom
