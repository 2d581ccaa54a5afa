#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace headroom {

using Parameters = std::map<std::string, std::vector<std::string>>;

// A GET or HEAD.
struct Request {
  std::string path;
  Parameters parameters;  // Decoded.
  std::string host;       // The header; empty if there was none.
  std::string token;      // A bearer token, or the password of basic authentication.
  // True once the answer has taken too long, or the server is stopping.
  std::function<bool()> is_overdue;
};

struct Response {
  int status = 200;
  std::string_view content_type;
  std::shared_ptr<const std::string> body;  // Never null.
  std::vector<std::pair<std::string_view, std::string_view>> headers;
};

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kHtmlType = "text/html; charset=utf-8";

Response Reply(int status, std::string_view content_type, std::string body);
// {"error": message}
Response Refusal(int status, std::string_view message);

// Fills in the path and the parameters. Throws UsageError.
Request ParseTarget(std::string_view target);

}  // namespace headroom
