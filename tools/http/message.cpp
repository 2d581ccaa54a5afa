#include "tools/http/message.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "schema/db/json_columns.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "tools/render/page.h"

namespace headroom {
namespace {

// Each one may be matched against every container.
constexpr size_t kLongestParameterBytes = 512;
constexpr int kMostParameters = 64;

std::string Unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2 ||
        byte == 0) {
      throw UsageError("a % in the query must be followed by two hex digits other than 00");
    }
    plain += static_cast<char>(byte);
    at += 2;
  }
  if (plain.size() > kLongestParameterBytes) throw UsageError("a parameter is over 512 bytes long");
  return plain;
}

}  // namespace

Response Reply(int status, std::string_view content_type, std::string body) {
  return {status, content_type, std::make_shared<const std::string>(std::move(body))};
}

Response Refusal(int status, std::string_view message) {
  const std::vector<Field> fields{{"error", std::string(message)}};
  Response refusal = Reply(status, kJsonType, FieldsToJson(fields) + "\n");
  refusal.error = message;
  return refusal;
}

Response ForItsReader(Response response, std::string_view target, std::string_view accepted_types) {
  // Java's client accepts text/html first, and must still get JSON from the routes for programs.
  const bool is_for_programs =
      std::ranges::any_of(std::array{"/api/", "/jmx", "/metrics", "/healthz"},
                          [&](std::string_view route) { return target.starts_with(route); });
  if (response.error.empty() || is_for_programs || !accepted_types.starts_with("text/html")) {
    return response;
  }
  const std::string page = RenderRefusalPage(
      response.status == 401
          ? "this server needs its token: reload, and give it as the password, with any user name"
          : response.error);
  response.content_type = kHtmlType;
  response.body = std::make_shared<const std::string>(page);
  return response;
}

Request ParseTarget(std::string_view target) {
  Request request{.path = std::string(TakeUntil(target, '?'))};
  for (int count = 1; !target.empty(); ++count) {
    std::string_view value = TakeUntil(target, '&');
    if (value.empty()) continue;
    if (count > kMostParameters) throw UsageError("there are over 64 parameters");
    const std::string name = Unescaped(TakeUntil(value, '='));
    request.parameters[name].push_back(Unescaped(value));
  }
  return request;
}

}  // namespace headroom
