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
  Parameters parameters;      // Decoded.
  std::string host;           // The header; empty if there was none.
  std::string token;          // A bearer token, or the password of basic authentication.
  bool is_from_page = false;  // The web page's script sent it.
  // True once the answer has taken too long, or the server is stopping.
  std::function<bool()> is_overdue;
};

struct Response {
  int status = 200;
  std::string_view content_type;
  std::shared_ptr<const std::string> body;  // Never null.
  std::vector<std::pair<std::string_view, std::string>> headers;
  std::string error;  // A refusal's message.
};

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kHtmlType = "text/html; charset=utf-8";

Response Reply(int status, std::string_view content_type, std::string body);
// {"error": message}
Response Refusal(int status, std::string_view message);
// A refusal as a page with a sentence, if a person has opened the address in a browser. The API's
// refusals stay JSON.
Response ForItsReader(Response response, std::string_view target, std::string_view accepted_types);

// Fills in the path and the parameters. Throws UsageError.
Request ParseTarget(std::string_view target);

}  // namespace headroom
