#include "recorder/ingest/prometheus/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/prometheus/series.h"
#include "recorder/ingest/scratch_file.h"
#include "recorder/os/http_session.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Prometheus allows 11,000, but also only so many points of all series together.
constexpr int64_t kPointsPerPage = 1000;
constexpr int64_t kPushedPageMs = kHourMs;

std::string WithoutPassword(std::string url) {
  const size_t start = url.find("://") + 3;
  const size_t at = url.rfind('@');
  return at == std::string::npos ? url : url.erase(start, at + 1 - start);
}

std::string StartOf(const InputFile& reply, size_t length_bytes) {
  std::string start(length_bytes, 0);
  start.resize(ReadAt(reply.descriptor, 0, start));
  return start;
}

class PrometheusApi {
 public:
  PrometheusApi(const std::string& url, const FetchRequest& range,
                const std::filesystem::path& scratch_folder)
      : name_(WithoutPassword(url)),
        base_(url.substr(0, url.rfind("/api/v1"))),
        range_(range),
        scratch_folder_(scratch_folder) {
    while (base_.ends_with('/')) base_.pop_back();
  }

  InputFile Ask(const std::string& route) {
    auto [status, reply] = Download(route);
    if (status == 200) return std::move(reply);
    std::string_view cure = "check the URL, which is that of the server's front page";
    if (status / 100 == 3) cure = "redirects are not followed, so give the final URL";
    if (status == 401 || status == 403) cure = "give the URL as https://USER:PASSWORD@HOST";
    if (status == 422 || status >= 500) cure = "try again, or with a shorter range";
    throw Error(
        fmt::format("{} answered {} '{}': {}", name_, status, Trim(StartOf(reply, 300)), cure));
  }

  bool HasPushedSeries(const Window& window) {
    const auto [status, reply] = Download(fmt::format(
        "label/sender/values?start={}&end={}", ToSeconds(window.from_ms), ToSeconds(window.to_ms)));
    return status == 200 && StartOf(reply, kMiB).find("\"headroom\"") != std::string::npos;
  }

 private:
  std::pair<int64_t, InputFile> Download(const std::string& route) {
    InputFile reply{name_, OpenScratchFile(scratch_folder_)};
    const auto append = [&](std::string_view piece) {
      reply.size_bytes += std::ssize(piece);
      if (reply.size_bytes > range_.largest_reply_bytes) {
        throw Error(
            fmt::format("{} sent more than the limit of {} in one reply: import a shorter range",
                        name_, FormatBytes(static_cast<double>(range_.largest_reply_bytes))));
      }
      AppendToScratch(reply.descriptor, piece);
    };
    const HttpOutcome outcome = session_.Make(
        {.url = base_ + "/api/v1/" + route, .timeout_ms = range_.timeout_ms, .take = append});
    if (outcome.status == 0) {
      throw Error(fmt::format("cannot fetch from {}: {}; check the URL and the server", name_,
                              outcome.trouble));
    }
    return {outcome.status, std::move(reply)};
  }

  std::string name_;
  std::string base_;
  const FetchRequest& range_;
  const std::filesystem::path& scratch_folder_;
  HttpSession session_;
};

}  // namespace

bool IsServerUrl(std::string_view input) {
  return input.starts_with("http://") || input.starts_with("https://");
}

void FetchFromPrometheus(const std::string& url, const FetchRequest& range,
                         const std::filesystem::path& scratch_folder,
                         const PrometheusVisitor& visit, const ImportProgress& progress) {
  if (url.find_first_of("?#") != std::string::npos) {
    throw UsageError("give the server's URL without a query: headroom asks for what it needs");
  }
  PrometheusApi api(url, range, scratch_folder);
  const int64_t first_ms = FloorTo(range.window.from_ms, range.step_ms);
  const int64_t last_ms = FloorTo(range.window.to_ms, range.step_ms);
  const int64_t page_ms = kPointsPerPage * range.step_ms;
  for (int64_t start_ms = first_ms; start_ms <= last_ms; start_ms += page_ms) {
    const int64_t end_ms = std::min(last_ms, start_ms + page_ms - range.step_ms);
    const ImportProgress show_page = [&](std::string_view /*activity*/, double /*share*/) {
      progress("fetching", ToSeconds(start_ms - first_ms) / ToSeconds(last_ms - first_ms + 1));
    };
    const Window page{start_ms - range.step_ms, end_ms == last_ms ? range.window.to_ms : end_ms};
    const bool pushed = range.pushed_as_recorded && api.HasPushedSeries(page);
    for (const PrometheusMetric& metric : PrometheusMetrics()) {
      ReadPrometheusReplies(
          api.Ask(fmt::format("query_range?query={}&start={}&end={}&step={}",
                              PercentEncoded(fmt::format("{}{}", metric.name,
                                                         pushed ? R"({sender!="headroom"})" : "")),
                              ToSeconds(start_ms), ToSeconds(end_ms), ToSeconds(range.step_ms))),
          visit, show_page);
      for (int64_t from_ms = page.from_ms; pushed && from_ms < page.to_ms;
           from_ms += kPushedPageMs) {
        const int64_t to_ms = std::min(from_ms + kPushedPageMs, page.to_ms);
        const std::string query =
            fmt::format(R"({}{{sender="headroom"}}[{}ms])", metric.name, to_ms - from_ms);
        ReadPrometheusReplies(
            api.Ask(fmt::format("query?query={}&time={}", PercentEncoded(query), ToSeconds(to_ms))),
            visit, show_page);
      }
    }
  }
}

}  // namespace headroom
