#include "tools/alerts/sender.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/os/token_file.h"
#include "recorder/os/waiting.h"
#include "schema/model/text.h"
#include "tools/alerts/payload.h"

namespace headroom {
namespace {

constexpr int64_t kAlertReplyTimeoutMs = 10 * kSecondMs;
constexpr int64_t kLongestAlertPollMs = 5 * kSecondMs;
constexpr int64_t kLongestAlertBackoffMs = 10 * kSecondMs;
constexpr int64_t kLongestAskedPauseMs = 5 * kMinuteMs;
constexpr int64_t kLongestReplayMs = kDayMs;
// Alertmanager keeps alerts in memory only, and wants to hear of them again and again.
constexpr int64_t kResendMs = kMinuteMs;
constexpr int64_t kExpiresAfterMs = 15 * kMinuteMs;
// It tells nobody of an alert that ends within its group_wait, by default 30 s.
constexpr int64_t kShortestShowingMs = 45 * kSecondMs;

// The rest of a webhook's URL is its password.
std::string HostOf(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  url = url.substr(0, url.find_first_of("/?#"));
  return std::string(url.substr(url.rfind('@') + 1));
}

AlertOptions Checked(AlertOptions options) {
  const std::string& url = options.url;
  if ((!url.starts_with("http://") && !url.starts_with("https://")) || HostOf(url).empty() ||
      url.find(' ') != std::string::npos || Printable(url) != url) {
    throw UsageError(
        "--alert-url takes an http or https URL, such as http://localhost:9093/api/v2/alerts");
  }
  if (!options.token_file.empty()) ReadToken(options.token_file);
  RequireReadableCertificates(options.ca_file);
  if (options.state_file.empty()) {
    std::error_code unknown;
    const std::filesystem::path first =
        weakly_canonical(absolute(options.databases.front()), unknown);
    options.state_file = fmt::format(
        "{}.alerts-{:.8}", (is_directory(first, unknown) ? first / "headroom" : first).string(),
        StableHash(url));
  }
  return options;
}

std::optional<int64_t> ReplayFromMs(const Notices& notices) {
  const std::optional<int64_t> updated_ms = notices.updated_ms();
  if (!updated_ms) return std::nullopt;
  return std::max(*updated_ms, SystemClock().Now().unix_ms - kLongestReplayMs);
}

}  // namespace

AlertSender::AlertSender(AlertOptions options)
    : options_(Checked(std::move(options))),
      is_alertmanager_(options_.url.find("/api/v2/alerts") != std::string::npos),
      notices_(options_.state_file),
      follower_(options_.databases, AlertRules(options_.rules), {}, ReplayFromMs(notices_)) {}

void AlertSender::Start() {
  Log(fmt::format("sending alerts to {} at {}", is_alertmanager_ ? "Alertmanager" : "a webhook",
                  HostOf(options_.url)));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // It sleeps first, so that a recorder has stored a tick and is not taken to have stopped.
    for (int64_t pause_ms = kAlertPollMs; SleepFor(pause_ms, stop);) {
      const int64_t before_us = ThreadCpuUs();
      Step(SystemClock().Now().unix_ms, stop);
      // It keeps to a two-thousandth of a core, where that delays no alert by much.
      pause_ms = std::clamp(2 * (ThreadCpuUs() - before_us), kAlertPollMs, kLongestAlertPollMs);
    }
  });
}

void AlertSender::Finish() {
  constexpr int64_t kTimeoutMs = 5 * kSecondMs;
  thread_ = {};
  Step(SystemClock().Now().unix_ms, Deadline(kTimeoutMs).token());
}

void AlertSender::Step(int64_t now_ms, const std::stop_token& stop) {
  try {
    notices_.Update(follower_.Poll(now_ms), options_.why_options, now_ms);
    if (retry_ms_ - now_ms > kLongestAskedPauseMs) retry_ms_ = 0;  // The clock was set back.
    for (auto& [id, notice] : notices_.all()) {
      if (now_ms < retry_ms_ || stop.stop_requested()) break;
      Deliver(notice, now_ms, stop);
    }
  } catch (const std::exception& failure) {
    BackOff(failure.what(), 0, now_ms);
  }
}

void AlertSender::Deliver(Notice& notice, int64_t now_ms, const std::stop_token& stop) {
  using enum Notice::Told;
  const auto send = [&](bool of_end) {
    const Json message = notice.Message(of_end);
    return Post(is_alertmanager_ ? AlertmanagerPayload(message, now_ms + kExpiresAfterMs)
                                 : WebhookPayload(message),
                now_ms, stop);
  };
  const auto is_due = [&] { return now_ms >= notice.due_ms || notice.due_ms - now_ms > kResendMs; };
  if (notice.told == kNothing || (is_alertmanager_ && !notice.to_ms && is_due())) {
    if (!send(false)) return;
    notices_.MarkTold(notice, kStart);
    if (is_alertmanager_) notice.due_ms = now_ms + (notice.to_ms ? kShortestShowingMs : kResendMs);
  }
  if (notice.told != kStart || !notice.to_ms || !is_due()) return;
  // To Alertmanager, this end would also be that of a later episode with the same labels.
  const bool is_overtaken =
      is_alertmanager_ && std::ranges::any_of(notices_.all(), [&](const auto& entry) {
        return entry.first > notice.id && entry.second.key == notice.key &&
               entry.second.told != kNothing;
      });
  if (is_overtaken || send(true)) notices_.MarkTold(notice, kEnd);
}

bool AlertSender::Post(const Json& payload, int64_t now_ms, const std::stop_token& stop) {
  const std::string body = DumpJson(payload);
  std::string reply;
  HttpCall call{options_.url,
                {"Content-Type: application/json"},
                body,
                kAlertReplyTimeoutMs,
                options_.ca_file,
                [&](std::string_view piece) { reply += piece.substr(0, 200 - reply.size()); }};
  if (!options_.token_file.empty())
    call.headers.push_back("Authorization: Bearer " + ReadToken(options_.token_file));
  const auto [status, trouble, retry_after_ms, is_timeout] =
      (session_ ? *session_ : session_.emplace()).Make(call, stop);
  // Only these two blame the alert itself. After any other answer it may yet get through.
  if (status == 400 || status == 422) {
    Log(fmt::format("{} rejected an alert, which is not sent again: {} '{}'", HostOf(options_.url),
                    status, Trim(reply)));
  } else if (status / 100 != 2) {
    BackOff(status == 0
                ? trouble
                : fmt::format("it answered {}{}", status,
                              status / 100 == 3 || status == 404 || status == 405
                                  ? "; check the URL, which for Alertmanager ends in /api/v2/alerts"
                                  : ""),
            retry_after_ms, now_ms);
    return false;
  }
  if (!std::exchange(trouble_, "").empty())
    Log(fmt::format("sending alerts to {} again", HostOf(options_.url)));
  backoff_ms_ = 0;
  return true;
}

void AlertSender::BackOff(const std::string& trouble, int64_t least_ms, int64_t now_ms) {
  if (std::exchange(trouble_, trouble) != trouble)
    Log(fmt::format("alerts wait, since they cannot be sent to {}: {}", HostOf(options_.url),
                    trouble));
  backoff_ms_ = std::clamp(2 * backoff_ms_, kSecondMs, kLongestAlertBackoffMs);
  retry_ms_ = now_ms + std::clamp(least_ms, backoff_ms_, kLongestAskedPauseMs);
}

}  // namespace headroom
