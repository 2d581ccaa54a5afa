#include "recorder/ingest/prometheus/pager.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
#include <numeric>
#include <ranges>

#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Each page repeats its series' labels, so pages are cut by shard before they are cut by time.
constexpr double kSamplesPerHourWorthParting = 200 * 60;
constexpr size_t kLongestMatcherBytes = 2000;  // Proxies refuse long URLs.
constexpr int64_t kLongestPageMs = 8 * kDayMs;

// For a regular expression within a string.
std::string Escaped(std::string_view value) {
  std::string text;
  for (const char letter : value) {
    if (std::string_view(R"(\.+*?()|[]{}^$)").find(letter) != std::string_view::npos)
      text += R"(\\)";
    if (letter == '\\' || letter == '"') text += '\\';
    text += letter == '\n' ? '.' : letter;
  }
  return text;
}

// Stops the calls that are still in flight when a failure ends the fetch.
struct StopAtExit {
  StopAtExit() = default;
  StopAtExit(const StopAtExit&) = delete;
  StopAtExit& operator=(const StopAtExit&) = delete;
  ~StopAtExit() { source.request_stop(); }

  std::stop_source source;
};

}  // namespace

struct Pager::Page {
  const PagedQuery* query = nullptr;
  Window window;
  std::span<const Shard> shards;

  [[nodiscard]] double SamplesPerHour() const {
    return std::accumulate(shards.begin(), shards.end(), 0.0, [](double sum, const Shard& each) {
      return sum + each.samples_per_hour;
    });
  }
  [[nodiscard]] double Samples() const {
    return SamplesPerHour() * query->metrics * static_cast<double>(window.length_ms()) / kHourMs;
  }
  [[nodiscard]] std::string Matcher() const {
    if (query->shards_are_all && shards.size() == query->shards.size()) return "";
    std::vector<std::string> values;
    for (const Shard& shard : shards) values.push_back(Escaped(shard.value));
    return fmt::format("{}=~\"{}\",", query->label, Join(values, "|"));
  }
  [[nodiscard]] std::string Route() const {
    const std::string expression = query->expression(Matcher());
    if (const int64_t step_ms = query->step_ms; step_ms > 0) {
      return fmt::format("query_range?query={}&start={}&end={}&step={}", PercentEncoded(expression),
                         ToSeconds(FloorTo(window.from_ms, step_ms) + step_ms),
                         ToSeconds(FloorTo(window.to_ms, step_ms)), ToSeconds(step_ms));
    }
    return fmt::format("query?query={}&time={}",
                       PercentEncoded(fmt::format("{}[{}ms]", expression, window.length_ms())),
                       ToSeconds(window.to_ms));
  }
};

bool Pager::IsTooLarge(const Page& page) const {
  return page.Samples() > most_samples_[page.query->step_ms > 0 ? 1 : 0] ||
         page.window.length_ms() > kLongestPageMs || page.Matcher().size() > kLongestMatcherBytes;
}

// Pushes the later half first. Returns false for one shard over the shortest time.
bool Pager::Halve(const Page& page, std::vector<Page>& pages) {
  const int64_t grain_ms = page.query->step_ms > 0 ? kHourMs : kMinuteMs;
  const int64_t middle_ms = FloorTo(page.window.from_ms + (page.window.length_ms() / 2), grain_ms);
  const bool can_part_time = middle_ms > page.window.from_ms;
  if (page.shards.size() > 1 &&
      (!can_part_time || page.SamplesPerHour() > kSamplesPerHourWorthParting ||
       page.Matcher().size() > kLongestMatcherBytes)) {
    const size_t middle = page.shards.size() / 2;
    pages.push_back({page.query, page.window, page.shards.subspan(middle)});
    pages.push_back({page.query, page.window, page.shards.first(middle)});
    return true;
  }
  if (!can_part_time) return false;
  pages.push_back({page.query, {middle_ms, page.window.to_ms}, page.shards});
  pages.push_back({page.query, {page.window.from_ms, middle_ms}, page.shards});
  return true;
}

EngineReply Pager::Ask(const std::string& route, HttpSession& session,
                       const std::stop_token& stop) const {
  std::optional<InputFile> kept = kept_ == nullptr ? std::nullopt : kept_->Find(route);
  return kept ? EngineReply{std::move(kept)} : api_.Ask(route, session, stop);
}

void Pager::Read(const std::string& route, const InputFile& reply, const PrometheusVisitor& visit,
                 const ImportProgress& progress) {
  std::set<std::string> warnings = ReadPrometheusReplies(reply, visit, progress);
  if (warnings.empty() && kept_ != nullptr) kept_->Keep(route, reply);
  if (warnings_.size() < 3) warnings_.merge(warnings);
}

void Pager::Fetch(std::span<const PagedQuery> queries, const ImportProgress& progress) {
  std::vector<Page> pages;
  double all_samples = 1;
  for (const PagedQuery& query : std::views::reverse(queries)) {
    if (query.window.length_ms() <= 0) continue;
    pages.push_back({&query, query.window, query.shards});
    all_samples += pages.back().Samples();
  }
  double done_samples = 0;
  const ImportProgress show = [&](std::string_view /*activity*/, double /*share*/) {
    progress("fetching", done_samples / all_samples);
  };
  std::deque<std::pair<Page, std::future<EngineReply>>> in_flight;
  const StopAtExit stop;
  for (size_t turn = 0; !pages.empty() || !in_flight.empty();) {
    if (!pages.empty() && in_flight.size() < sessions_.size()) {
      const Page page = pages.back();
      pages.pop_back();
      if (IsTooLarge(page) && Halve(page, pages)) continue;
      in_flight.emplace_back(page, std::async(std::launch::async, &Pager::Ask, this, page.Route(),
                                              std::ref(sessions_[turn++ % sessions_.size()]),
                                              stop.source.get_token()));
      continue;
    }
    const Page page = in_flight.front().first;
    const EngineReply reply = in_flight.front().second.get();
    in_flight.pop_front();
    const size_t kind = page.query->step_ms > 0 ? 1 : 0;
    double& most = most_samples_[kind];
    if (reply.body) {
      // A refusal may have been a passing one, and must not make all later queries tiny.
      most = std::min(kMostSamples[kind], most * 1.01);
      Read(page.Route(), *reply.body, page.query->visit, show);
      done_samples += page.Samples();
    } else if (Halve(page, pages)) {
      most = std::min(most, page.Samples() * 0.75);
      if (refusals_++ == 0) first_refusal_ = reply.refusal;
    } else {
      throw Error(fmt::format("{}, even for {} of {}: check the engine, or give a narrower --match",
                              reply.refusal, FormatDuration(page.window.length_ms()),
                              page.query->expression(page.Matcher())));
    }
  }
}

bool Pager::FetchWhole(const std::string& route, const PrometheusVisitor& visit) {
  const EngineReply reply = Ask(route, sessions_[0], {});
  if (reply.body) Read(route, *reply.body, visit, [](std::string_view, double) {});
  return reply.body.has_value();
}

std::optional<std::vector<std::string>> Pager::LabelValues(const std::string& label,
                                                           const std::string& selector,
                                                           const Window& window) {
  return api_.LabelValues(label, selector, window, sessions_[0]);
}

std::vector<std::string> Pager::Notes() const {
  std::vector<std::string> notes;
  if (refusals_ > 0) {
    notes.push_back(
        fmt::format("{} queries were refused and asked again in halves; at the first, {}",
                    refusals_, first_refusal_));
  }
  if (is_partial()) notes.push_back(DescribePartialReplies(warnings_));
  return notes;
}

std::string DescribePartialReplies(const std::set<std::string>& warnings) {
  return fmt::format(
      "the engine gave partial replies, so series may be missing and peaks too low: '{}'",
      Join(std::vector(warnings.begin(), warnings.end()), "', '"));
}

}  // namespace headroom
