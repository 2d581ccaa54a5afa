#include "recorder/naming/http_client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include "schema/model/error.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr size_t kLargestReplyBytes = 16 * kMiB;

size_t AppendToBody(const char* bytes, size_t /*size*/, size_t count, void* target) {
  std::string& body = *static_cast<std::string*>(target);
  if (body.size() + count > kLargestReplyBytes) return 0;
  body.append(bytes, count);
  return count;
}

std::string PartOfUrl(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text == nullptr ? "" : text;
}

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
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&](CURLUPart which) { return PartOfUrl(url.get(), which); };
  const std::string scheme = part(CURLUPART_SCHEME);
  if ((scheme != "http" && scheme != "https") || !part(CURLUPART_USER).empty() ||
      !part(CURLUPART_PASSWORD).empty()) {
    return std::nullopt;
  }
  const std::string port = part(CURLUPART_PORT);
  std::string path = part(CURLUPART_PATH);
  // People paste the address of the API as readily as that of the server.
  path = path.substr(0, path.find("/ws/v1"));
  path.erase(path.find_last_not_of('/') + 1);
  return ServerUrl{fmt::format("{}://{}{}{}{}", scheme, part(CURLUPART_HOST),
                               port.empty() ? "" : ":", port, path),
                   part(CURLUPART_QUERY)};
}

struct HttpClient::Handles {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{
      curl_slist_append(nullptr, "Accept: application/json"), curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(), curl_easy_cleanup};
};

HttpClient::HttpClient(int64_t timeout_ms) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started == CURLE_OK) handles_ = std::make_unique<Handles>();
  if (!handles_ || !handles_->multi || !handles_->easy) throw Error("libcurl could not start");
  CURL* easy = handles_->easy.get();
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, handles_->headers.get());
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "headroom");
  curl_easy_setopt(easy, CURLOPT_PROXY, "");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_ms));
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, AppendToBody);
}

HttpClient::~HttpClient() = default;

HttpReply HttpClient::Get(const ServerUrl& server, std::string_view path,
                          const std::stop_token& stop) {
  CURL* easy = handles_->easy.get();
  CURLM* multi = handles_->multi.get();
  HttpReply reply;
  const std::string url =
      fmt::format("{}{}{}{}", server.base, path, server.query.empty() ? "" : "?", server.query);
  curl_easy_setopt(easy, CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &reply.body);
  const std::stop_callback interrupt(stop, [multi] { curl_multi_wakeup(multi); });
  curl_multi_add_handle(multi, easy);
  int running = 0;
  while (!stop.stop_requested() && curl_multi_perform(multi, &running) == CURLM_OK && running > 0) {
    if (curl_multi_poll(multi, nullptr, 0, 1000, nullptr) != CURLM_OK) break;
  }
  int queued = 0;
  const CURLMsg* message = curl_multi_info_read(multi, &queued);
  const CURLcode result = message == nullptr ? CURLE_ABORTED_BY_CALLBACK : message->data.result;
  curl_multi_remove_handle(multi, easy);
  if (result == CURLE_WRITE_ERROR) {
    return {.trouble = "the reply is larger than " + FormatBytes(kLargestReplyBytes)};
  }
  if (result != CURLE_OK) return {.trouble = curl_easy_strerror(result)};
  long status = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  reply.status = status;
  if (status != 200) reply.trouble = TroubleWithStatus(status);
  return reply;
}

}  // namespace headroom
