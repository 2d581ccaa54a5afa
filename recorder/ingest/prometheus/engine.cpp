#include "recorder/ingest/prometheus/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "recorder/ingest/scratch_file.h"
#include "recorder/os/token_file.h"
#include "recorder/os/waiting.h"
#include "schema/model/error.h"
#include "schema/model/identity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int kMostAttempts = 4;
constexpr int64_t kFirstPauseMs = 250;
constexpr int64_t kLargestLabelListBytes = 16 * kMiB;

std::string WithoutPassword(std::string url) {
  const size_t start = url.find("://") + 3;
  const size_t at = url.rfind('@');
  return at == std::string::npos ? url : url.erase(start, at + 1 - start);
}

std::string StartOf(const InputFile& reply, int64_t length_bytes) {
  std::string start(std::min(length_bytes, reply.size_bytes), 0);
  start.resize(ReadAt(reply.descriptor, 0, start));
  return start;
}

// An overloaded engine, or a proxy before one that is restarting.
bool MayPass(const HttpOutcome& outcome) {
  return outcome.status == 0 ? !outcome.is_timeout : outcome.status == 429 || outcome.status == 502;
}

// The engines answer a query past their limits with any of these.
bool MayBeTooLarge(const HttpOutcome& outcome) {
  const int64_t status = outcome.status;
  return outcome.is_timeout || status >= 500 || status == 400 || status == 408 || status == 413 ||
         status == 414 || status == 422;
}

std::string_view CureForStatus(int64_t status) {
  if (status / 100 == 3) return "redirects are not followed, so give the final URL";
  if (status == 401 || status == 403) {
    return "give --token-file, a tenant as --header X-Scope-OrgID=NAME, or the URL as "
           "https://USER:PASSWORD@HOST";
  }
  if (status == 429) return "try again later";
  return "check the URL, which is all before /api/v1/query";
}

}  // namespace

EngineApi::EngineApi(const std::string& url, const FetchRequest& request,
                     std::filesystem::path scratch_folder)
    : base_(url.substr(0, url.rfind("/api/v1"))),
      request_(request),
      scratch_folder_(std::move(scratch_folder)) {
  if (url.find_first_of("?#") != std::string::npos) {
    throw UsageError("give the server's URL without a query: --match selects series");
  }
  while (base_.ends_with('/')) base_.pop_back();
  name_ = WithoutPassword(base_);
  RequireReadableCertificates(request.ca_file);
}

std::string EngineApi::SourceId() const {
  return StableHash(name_ + "\n" + request_.matchers + TenantOf(request_.headers));
}

std::pair<HttpOutcome, InputFile> EngineApi::Download(const std::string& route,
                                                      HttpSession& session,
                                                      const std::stop_token& stop) const {
  InputFile reply{name_, OpenScratchFile(scratch_folder_)};
  HttpCall call{.url = base_ + "/api/v1/" + route,
                .headers = request_.headers,
                .timeout_ms = request_.timeout_ms,
                .ca_file = request_.ca_file};
  call.take = [&](std::string_view piece) {
    reply.size_bytes += std::ssize(piece);
    if (reply.size_bytes > request_.largest_reply_bytes) {
      throw TooLarge(fmt::format("{} sent more than the limit of {} in one reply", name_,
                                 FormatBytes(static_cast<double>(request_.largest_reply_bytes))));
    }
    AppendToScratch(reply.descriptor, piece);
  };
  // Read each time, since a token may be rotated during a long import.
  if (!request_.token_file.empty()) {
    call.headers.push_back("Authorization: Bearer " + ReadToken(request_.token_file));
  }
  HttpOutcome outcome = session.Make(call, stop);
  return {std::move(outcome), std::move(reply)};
}

EngineReply EngineApi::Ask(const std::string& route, HttpSession& session,
                           const std::stop_token& stop) const try {
  // Thanos and a VictoriaMetrics cluster otherwise answer without a store that is down.
  const std::string whole = route + "&partial_response=false&deny_partial_response=1";
  for (int attempt = 1;; ++attempt) {
    auto [outcome, reply] = Download(whole, session, stop);
    if (outcome.status == 200) return {std::move(reply)};
    const int64_t pause_ms =
        std::clamp(outcome.retry_after_ms, kFirstPauseMs << attempt, kMinuteMs);
    if (MayPass(outcome) && attempt < kMostAttempts && SleepFor(pause_ms, stop)) continue;
    const std::string trouble =
        outcome.status == 0 ? fmt::format("cannot fetch from {}: {}", name_, outcome.trouble)
                            : fmt::format("{} answered {} '{}'", name_, outcome.status,
                                          Printable(Trim(StartOf(reply, 300))));
    if (MayBeTooLarge(outcome)) return {std::nullopt, trouble};
    throw Error(fmt::format("{}: {}", trouble,
                            outcome.status == 0 ? "check the URL, the server and any --ca-file"
                                                : CureForStatus(outcome.status)));
  }
} catch (const TooLarge& failure) {
  return {std::nullopt, failure.what()};
}

std::optional<std::vector<std::string>> EngineApi::LabelValues(const std::string& label,
                                                               const std::string& selector,
                                                               const Window& window,
                                                               HttpSession& session) const try {
  const auto [outcome, reply] =
      Download(fmt::format("label/{}/values?start={}&end={}{}", label, ToSeconds(window.from_ms),
                           ToSeconds(window.to_ms),
                           selector.empty() ? "" : "&match%5B%5D=" + PercentEncoded(selector)),
               session, {});
  const auto list = nlohmann::json::parse(StartOf(reply, kLargestLabelListBytes), nullptr, false);
  // A list that was cut short would leave series out.
  const bool is_whole = outcome.status == 200 && list.is_object() && list.contains("data") &&
                        list["data"].is_array() &&
                        list.value("warnings", nlohmann::json()).empty() &&
                        list.value("isPartial", nlohmann::json()) != true &&
                        std::ranges::all_of(list["data"], &nlohmann::json::is_string);
  return is_whole ? std::optional(list["data"].get<std::vector<std::string>>()) : std::nullopt;
} catch (const TooLarge&) {
  return std::nullopt;
}

}  // namespace headroom
