#include "recorder/ingest/prometheus_server.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "recorder/ingest/prometheus_series.h"
#include "recorder/ingest/scratch_file.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Prometheus allows 11,000, but also only so many points of all series together.
constexpr int64_t kPointsPerPage = 1000;
constexpr long kConnectPatienceMs = 10'000;

struct PageDownload {
  InputFile file;
  int64_t most_bytes = 0;
  std::string failure;
};

size_t AppendToPage(char* bytes, size_t /*one*/, size_t count, void* download) {
  auto& [file, most_bytes, failure] = *static_cast<PageDownload*>(download);
  file.size_bytes += static_cast<int64_t>(count);
  if (file.size_bytes > most_bytes) {
    failure = fmt::format("{} sent more than the limit of {} in one reply: import a shorter range",
                          file.name, FormatBytes(static_cast<double>(most_bytes)));
    return 0;
  }
  try {
    AppendToScratch(file.descriptor, {bytes, count});
  } catch (const Error& error) {  // It must not pass through libcurl.
    failure = error.what();
    return 0;
  }
  return count;
}

std::string WithoutPassword(std::string url) {
  const size_t start = url.find("://") + 3;
  const size_t at = url.rfind('@');
  return at == std::string::npos ? url : url.erase(start, at + 1 - start);
}

void RequireAnswer(long status, const InputFile& reply) {
  if (status == 200) return;
  std::string start(300, 0);
  start.resize(ReadAt(reply.descriptor, 0, start));
  std::string_view cure = "check the URL, which is that of the server's front page";
  if (status / 100 == 3) cure = "redirects are not followed, so give the final URL";
  if (status == 401 || status == 403) cure = "give the URL as https://USER:PASSWORD@HOST";
  if (status == 422 || status >= 500) cure = "try again, or with a shorter range";
  throw Error(fmt::format("{} answered {} '{}': {}", reply.name, status, Trim(start), cure));
}

InputFile FetchPage(CURL* curl, const std::string& address, PageDownload download) {
  curl_easy_setopt(curl, CURLOPT_URL, address.c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
  const CURLcode outcome = curl_easy_perform(curl);
  if (!download.failure.empty()) throw Error(download.failure);
  if (outcome != CURLE_OK) {
    throw Error(fmt::format("cannot fetch from {}: {}; check the URL and the server",
                            download.file.name, curl_easy_strerror(outcome)));
  }
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  RequireAnswer(status, download.file);
  return std::move(download.file);
}

}  // namespace

bool IsServerUrl(std::string_view input) {
  return input.starts_with("http://") || input.starts_with("https://");
}

void FetchFromPrometheus(const std::string& url, const PrometheusRange& range,
                         const std::filesystem::path& scratch_folder,
                         const PrometheusVisitor& visit, const ImportProgress& progress) {
  if (url.find_first_of("?#") != std::string::npos) {
    throw UsageError("give the server's URL without a query: headroom asks for what it needs");
  }
  std::string base = url.substr(0, url.rfind("/api/v1"));
  while (base.ends_with('/')) base.pop_back();
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw Error("cannot start libcurl: check its installation");
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT_MS, kConnectPatienceMs);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT_MS, static_cast<long>(range.patience_ms));
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, AppendToPage);

  const int64_t first_ms = FloorTo(range.window.from_ms, range.step_ms);
  const int64_t last_ms = FloorTo(range.window.to_ms, range.step_ms);
  const int64_t page_ms = kPointsPerPage * range.step_ms;
  for (int64_t start_ms = first_ms; start_ms <= last_ms; start_ms += page_ms) {
    const int64_t end_ms = std::min(last_ms, start_ms + page_ms - range.step_ms);
    const ImportProgress show_page = [&](std::string_view /*activity*/, double /*share*/) {
      progress("fetching", ToSeconds(start_ms - first_ms) / ToSeconds(last_ms - first_ms + 1));
    };
    for (const PrometheusMetric& metric : PrometheusMetrics()) {
      const std::string address =
          fmt::format("{}/api/v1/query_range?query={}&start={}&end={}&step={}", base, metric.name,
                      ToSeconds(start_ms), ToSeconds(end_ms), ToSeconds(range.step_ms));
      PageDownload download{{WithoutPassword(url), OpenScratchFile(scratch_folder)},
                            range.largest_reply_bytes};
      ReadPrometheusReplies(FetchPage(curl.get(), address, std::move(download)), visit, show_page);
    }
  }
}

}  // namespace headroom
