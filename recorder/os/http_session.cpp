#include "recorder/os/http_session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <exception>

#include "recorder/os/clock.h"
#include "recorder/os/curl_library.h"
#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr long kConnectTimeoutMs = 10 * kSecondMs;

struct Reception {
  const HttpCall& call;
  std::exception_ptr failure;
};

size_t Receive(const char* bytes, size_t /*size*/, size_t count, void* target) {
  Reception& reception = *static_cast<Reception*>(target);
  try {
    reception.call.take({bytes, count});
    return count;
  } catch (...) {  // It must not pass through libcurl.
    reception.failure = std::current_exception();
    return 0;
  }
}

// The portable archive's libcurl was not built for this host, and does not know where they are.
const char* HostCertificates() {
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt",  // Debian and Ubuntu.
                           "/etc/pki/tls/certs/ca-bundle.crt",    // RHEL.
                           "/etc/ssl/ca-bundle.pem"}) {           // SUSE.
    if (access(file, R_OK) == 0) return file;
  }
  return nullptr;
}

void Configure(CURL* easy, Reception& reception, curl_slist* headers) {
  const HttpCall& call = reception.call;
  const auto set = [&](CURLoption option, auto value) { Curl().easy_setopt(easy, option, value); };
  Curl().easy_reset(easy);
  set(CURLOPT_URL, call.url.c_str());
  set(CURLOPT_HTTPHEADER, headers);
  set(CURLOPT_USERAGENT, "headroom/" HEADROOM_VERSION);
  set(CURLOPT_PROXY, "");
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, kConnectTimeoutMs);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout_ms));
  set(CURLOPT_WRITEFUNCTION, Receive);
  set(CURLOPT_WRITEDATA, &reception);
  static const char* const host_certificates = HostCertificates();
  if (!call.ca_file.empty()) {
    set(CURLOPT_CAINFO, call.ca_file.c_str());
    set(CURLOPT_CAPATH, nullptr);
  } else if (host_certificates != nullptr) {
    set(CURLOPT_CAINFO, host_certificates);
  }
  if (call.body) {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(call.body->size()));
    set(CURLOPT_POSTFIELDS, call.body->data());
  }
}

}  // namespace

std::optional<Url> Url::Parse(const std::string& text) {
  const CurlLibrary& curl = Curl();
  const std::unique_ptr<CURLU, decltype(curl.url_cleanup)> url(curl.url(), curl.url_cleanup);
  if (curl.url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&](CURLUPart which) -> std::string {
    char* found = nullptr;
    curl.url_get(url.get(), which, &found, 0);
    const std::unique_ptr<char, decltype(curl.free)> owned(found, curl.free);
    return found == nullptr ? "" : found;
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return std::nullopt;
  const std::string port = part(CURLUPART_PORT);
  return Url{
      fmt::format("{}://{}{}{}", scheme, part(CURLUPART_HOST), port.empty() ? "" : ":", port),
      part(CURLUPART_PATH), part(CURLUPART_QUERY),
      !part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty()};
}

std::string PercentEncoded(const std::string& text) {
  const std::unique_ptr<char, decltype(Curl().free)> encoded(
      Curl().easy_escape(nullptr, text.c_str(), 0), Curl().free);
  return encoded.get();
}

void RequireReadableCertificates(const std::string& ca_file) {
  if (ca_file.empty() || access(ca_file.c_str(), R_OK) == 0) return;
  throw Error(fmt::format("cannot read the certificates in {}: {}", ca_file, LastSystemError()));
}

std::string TenantOf(const std::vector<std::string>& headers) {
  std::string tenant;
  for (const std::string& header : headers) {
    const std::string name = ToLower(header.substr(0, header.find(':')));
    if (name.ends_with("id") || name.find("tenant") != std::string::npos) tenant += " " + header;
  }
  return tenant;
}

struct HttpSession::Handles {
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{Curl().multi_init(), Curl().multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{Curl().easy_init(), Curl().easy_cleanup};
};

HttpSession::HttpSession() : handles_(std::make_unique<Handles>()) {
  if (!handles_->multi || !handles_->easy) throw Error("libcurl could not start");
}

HttpSession::~HttpSession() = default;

HttpOutcome HttpSession::Make(const HttpCall& call, const std::stop_token& stop) {
  const CurlLibrary& curl = Curl();
  CURL* easy = handles_->easy.get();
  CURLM* multi = handles_->multi.get();
  // Drop the Expect header, or curl waits for "100 Continue" before it sends a large body.
  const std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(
      curl.slist_append(nullptr, "Expect:"), curl.slist_free_all);
  for (const std::string& header : call.headers) curl.slist_append(headers.get(), header.c_str());
  Reception reception{call};
  Configure(easy, reception, headers.get());

  const std::stop_callback interrupt(stop, [&] { curl.multi_wakeup(multi); });
  curl.multi_add_handle(multi, easy);
  int running = 0;
  int64_t give_up_ms = stop.stop_requested() ? 0 : INT64_MAX;
  while (give_up_ms > 0 && curl.multi_perform(multi, &running) == CURLM_OK && running > 0) {
    const int64_t now_ms = SystemClock().Now().monotonic_ms;
    if (stop.stop_requested())
      give_up_ms = std::min(give_up_ms, now_ms + (call.body ? kSecondMs : 0));
    if (now_ms >= give_up_ms || curl.multi_poll(multi, nullptr, 0, 1000, nullptr) != CURLM_OK)
      break;
  }
  int queued = 0;
  const CURLMsg* message = curl.multi_info_read(multi, &queued);
  const CURLcode result = message == nullptr ? CURLE_ABORTED_BY_CALLBACK : message->data.result;
  curl.multi_remove_handle(multi, easy);
  if (reception.failure) std::rethrow_exception(reception.failure);
  if (result != CURLE_OK) {
    long sent_bytes = 0;
    curl.easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &sent_bytes);
    return {.trouble = curl.easy_strerror(result),
            .is_timeout = result == CURLE_OPERATION_TIMEDOUT && sent_bytes > 0};
  }
  long status = 0;
  curl_off_t retry_after_s = 0;
  curl.easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  curl.easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after_s);
  return {.status = status,
          .retry_after_ms = std::clamp<int64_t>(retry_after_s, 0, kDayMs / kSecondMs) * kSecondMs};
}

}  // namespace headroom
