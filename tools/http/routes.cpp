#include "tools/http/routes.h"

#include <fmt/core.h>
#include <malloc.h>

#include <ctime>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/os/token_file.h"
#include "schema/model/text.h"
#include "tools/metrics/feed.h"
#include "tools/metrics/jmx.h"
#include "tools/render/page.h"
#include "tools/reports/liveness.h"

namespace headroom {
namespace {

// Counters are kept up to date between scrapes only while someone scrapes.
constexpr int64_t kScrapersGoneAfterMs = 5 * kMinuteMs;
// That takes at most a hundredth of a core, however many files there are.
constexpr int64_t kRestOverWork = 100;

double ThreadCpuMs() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (static_cast<double>(used.tv_sec) * 1e3) + (static_cast<double>(used.tv_nsec) / 1e6);
}

class Site {
 public:
  Site(SiteOptions options, std::map<std::string, CommandRoute> commands)
      : options_(std::move(options)), commands_(std::move(commands)) {}

  [[nodiscard]] std::optional<Response> Screen(const Request& request) const {
    if (std::optional<Response> refusal = RefuseAccess(request, options_.token_file))
      return refusal;
    if (request.path == "/") return live_page_;
    // The page asks this every few seconds, to notice a server that hangs.
    if (request.path == "/page/ping") return Reply(200, kJsonType, "{}\n");
    if (IsUrgent(request) || request.path == "/jmx" || commands_.contains(request.path)) {
      return std::nullopt;
    }
    std::vector<std::string> paths{"/", "/healthz", "/metrics", "/jmx"};
    for (const auto& [path, route] : commands_) {
      if (!path.starts_with("/page/")) paths.push_back(path);
    }
    return Refusal(404, "there is no such route: try " + Join(paths, ", "));
  }

  static bool IsUrgent(const Request& request) {
    return request.path == "/metrics" || request.path == "/healthz";
  }

  Response Answer(const Request& request) {
    const double began_ms = ThreadCpuMs();
    Response response = AnswerOrRefuse(request);
    // The recorder runs for a year, and should not keep the memory of its largest query.
    if (!IsUrgent(request)) std::ignore = malloc_trim(0);
    // The page asks less often for what costs more.
    response.headers.emplace_back("Server-Timing",
                                  fmt::format("cpu;dur={:.1f}", ThreadCpuMs() - began_ms));
    return response;
  }

  void Tend(const CancellationCheck& is_stopping) {
    const int64_t now_ms = SystemClock().Now().monotonic_ms;
    if (!scraped_ms_ || now_ms - *scraped_ms_ > kScrapersGoneAfterMs) {
      feed_ = {};
      return;
    }
    try {
      if (now_ms < rest_until_ms_ || !changes_.MayHaveChanged(options_.databases)) return;
      Fleet fleet(options_.databases, is_stopping);
      feed_.CatchUp(fleet);
      rest_until_ms_ = now_ms + (kRestOverWork * (SystemClock().Now().monotonic_ms - now_ms));
    } catch (const std::exception&) {
      feed_ = {};  // The next scrape meets the same failure, and reports it.
    }
  }

 private:
  Response AnswerOrRefuse(const Request& request) {
    try {
      if (request.is_overdue()) return Refusal(503, "the server is busy: try again");
      const auto command = commands_.find(request.path);
      if (command == commands_.end()) return AnswerOwnRoute(request);
      return Reply(200, command->second.content_type, command->second.answer(request));
    } catch (const UsageError& failure) {
      return Refusal(400, failure.what());
    } catch (const NotFound& failure) {
      return Refusal(404, failure.what());
    } catch (const TooLarge& failure) {
      return Refusal(422, failure.what());
    } catch (const Error& failure) {
      return Refusal(503, request.is_overdue()
                              ? "that took too long: ask for less, or run the command on the file"
                              : failure.what());
    } catch (const std::exception& failure) {
      return Refusal(500, failure.what());
    }
  }

  Response AnswerOwnRoute(const Request& request) {
    const Instant now = SystemClock().Now();
    Fleet fleet(options_.databases, request.is_overdue);
    if (request.path == "/metrics") {
      scraped_ms_ = now.monotonic_ms;
      const std::shared_ptr<const std::string> text = feed_.Scrape(fleet, now.unix_ms);
      for (const std::string& note : AllNotes(fleet)) LogOnce(note);
      return {200, "text/plain; version=0.0.4; charset=utf-8", text};
    }
    if (request.path == "/healthz") {
      Liveness liveness = RenderLiveness(fleet, now.unix_ms);
      return Reply(liveness.healthy ? 200 : 503, kJsonType, std::move(liveness.json));
    }
    const auto last = [&](const std::string& name) {
      return request.parameters.contains(name) ? request.parameters.at(name).back() : "";
    };
    return Reply(200, kJsonType, RenderJmx(fleet, {last("qry"), last("get")}, now.unix_ms));
  }

  const SiteOptions options_;
  const std::map<std::string, CommandRoute> commands_;
  const Response live_page_ = Reply(200, kHtmlType, RenderLivePage());
  // These belong to the thread of the urgent requests.
  MetricsFeed feed_;
  FileChanges changes_;
  std::optional<int64_t> scraped_ms_;
  int64_t rest_until_ms_ = 0;
};

}  // namespace

Service MakeSite(const SiteOptions& options, std::map<std::string, CommandRoute> commands) {
  if (!options.token_file.empty()) {
    ReadToken(options.token_file);
  } else if (!options.address.is_loopback()) {
    throw UsageError(fmt::format("other machines can reach {}, so it needs --token-file FILE",
                                 options.address.ip));
  }
  const auto site = std::make_shared<Site>(options, std::move(commands));
  return {std::bind_front(&Site::Screen, site), Site::IsUrgent,
          std::bind_front(&Site::Answer, site), std::bind_front(&Site::Tend, site)};
}

}  // namespace headroom
