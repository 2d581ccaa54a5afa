#include "recorder/naming/http_client.h"

#include <fmt/core.h>

#include "schema/model/error.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr size_t kLargestReplyBytes = 16 * kMiB;

std::string TroubleWithStatus(int64_t status) {
  if (status == 401 || status == 403) {
    return fmt::format("HTTP {}; add ?user.name=NAME to the URL (Kerberos is not supported)",
                       status);
  }
  if (status / 100 == 3) return fmt::format("HTTP {}, a redirect, which is not followed", status);
  return fmt::format("HTTP {}", status);
}

}  // namespace

std::optional<ServerUrl> ServerUrl::Parse(const std::string& text) {
  const std::optional<Url> url = Url::Parse(text);
  if (!url || url->has_credentials) return std::nullopt;
  // People paste the address of the API as readily as that of the server.
  std::string path = url->path.substr(0, url->path.find("/ws/v1"));
  path.erase(path.find_last_not_of('/') + 1);
  return ServerUrl{url->origin + path, url->query};
}

HttpReply HttpClient::Get(const ServerUrl& server, std::string_view path,
                          const std::stop_token& stop) {
  std::string body;
  const HttpCall call{
      .url =
          fmt::format("{}{}{}{}", server.base, path, server.query.empty() ? "" : "?", server.query),
      .headers = {"Accept: application/json"},
      .timeout_ms = timeout_ms_,
      .take = [&](std::string_view piece) {
        if (body.size() + piece.size() > kLargestReplyBytes) {
          throw Error("the reply is larger than " + FormatBytes(kLargestReplyBytes));
        }
        body += piece;
      }};
  try {
    const HttpOutcome outcome = session_.Make(call, stop);
    if (outcome.status == 0) return {.trouble = outcome.trouble};
    return {outcome.status, std::move(body),
            outcome.status == 200 ? "" : TroubleWithStatus(outcome.status)};
  } catch (const Error& failure) {
    return {.trouble = failure.what()};
  }
}

}  // namespace headroom
