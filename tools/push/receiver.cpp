#include "tools/push/receiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <random>
#include <utility>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/os/token_file.h"
#include "recorder/os/waiting.h"
#include "schema/model/text.h"
#include "tools/push/write_request.h"

namespace headroom {
namespace {

constexpr int64_t kReplyTimeoutMs = 30 * kSecondMs;
constexpr int64_t kFirstBackoffMs = 100;
constexpr int64_t kLongestBackoffMs = 5 * kSecondMs;
constexpr int64_t kLongestRetryAfterMs = 5 * kMinuteMs;
constexpr size_t kLoggedReplyBytes = 300;

// Empty unless the answer is about the address or the credentials.
std::string_view CureFor(int64_t status, std::string_view reply) {
  if (status / 100 == 3) return "redirects are not followed, so give the final URL";
  if (status == 401 || status == 403 || status == 407) return "check the token and the tenant";
  // VictoriaMetrics answers a path that it does not know with 400.
  if (status == 404 || status == 405 || reply.find("unsupported path") != std::string_view::npos) {
    return "check the URL, which often ends in /api/v1/write; Prometheus needs "
           "--web.enable-remote-write-receiver";
  }
  return "";
}

}  // namespace

Receiver::Receiver(PushOptions options) : options_(std::move(options)) {
  const std::optional<Url> url = Url::Parse(options_.url);
  // The text is not repeated, since it may hold a password.
  if (!url) {
    throw UsageError("push to an http or https URL, such as http://localhost:8428/api/v1/write");
  }
  name_ = url->origin + url->path;
  destination_ = fmt::format("{}?{}{}", name_, url->query, TenantOf(options_.headers));
  if (!options_.token_file.empty()) ReadToken(options_.token_file);
  RequireReadableCertificates(options_.ca_file);
}

Receiver::Attempt Receiver::Post(const std::string& body, const std::stop_token& stop) {
  std::string reply;
  HttpCall call{
      options_.url,
      options_.headers,
      body,
      kReplyTimeoutMs,
      options_.ca_file,
      [&](std::string_view piece) { reply += piece.substr(0, kLoggedReplyBytes - reply.size()); }};
  call.headers.insert(call.headers.end(),
                      {"Content-Encoding: snappy", "Content-Type: application/x-protobuf",
                       "X-Prometheus-Remote-Write-Version: 0.1.0"});
  try {
    if (!options_.token_file.empty()) {
      call.headers.push_back("Authorization: Bearer " + ReadToken(options_.token_file));
    }
  } catch (const Error& failure) {
    return {Verdict::kOutage, failure.what()};
  }
  const auto [status, trouble, retry_after_ms, is_timeout] = session_.Make(call, stop);
  if (status == 0) return {Verdict::kOutage, trouble};
  if (status / 100 == 2) return {Verdict::kTaken};
  const std::string answer = fmt::format("it answered {} '{}'", status, Trim(reply));
  if (status == 408 || status == 429 || status >= 500) {
    return {Verdict::kOutage, answer, retry_after_ms};
  }
  if (status == 413) {
    if (!HalveWriteRequest(body).empty()) return {Verdict::kTooLarge, answer};
    // No working receiver refuses one sample, so the samples wait until it is mended.
    too_large_bytes_ = SIZE_MAX;
    return {Verdict::kOutage, answer + " to a single sample; raise its limit on a request's size"};
  }
  if (CureFor(status, reply).empty()) return {Verdict::kRejected, answer};
  return {Verdict::kTurnedAway, fmt::format("{}; {}", answer, CureFor(status, reply))};
}

bool Receiver::Deliver(const std::string& body, const RetryLimits& retry_limits,
                       const std::stop_token& stop) {
  std::vector<std::string> halves;
  if (body.size() >= too_large_bytes_) halves = HalveWriteRequest(body);
  if (halves.empty()) {
    const Verdict verdict = PostUntilAnswered(body, retry_limits, stop);
    if (verdict != Verdict::kTooLarge) return verdict == Verdict::kTaken;
    LogOnce(fmt::format("{} answered 413, so smaller requests are sent", name_));
    too_large_bytes_ = body.size();
    halves = HalveWriteRequest(body);
  }
  bool all_taken = true;
  for (const std::string& half : halves) all_taken = Deliver(half, retry_limits, stop) && all_taken;
  return all_taken;
}

Receiver::Verdict Receiver::PostUntilAnswered(const std::string& body,
                                              const RetryLimits& retry_limits,
                                              const std::stop_token& stop) {
  const int64_t began_ms = SystemClock().Now().monotonic_ms;
  std::minstd_rand jitter(static_cast<uint32_t>(SystemClock().MonotonicUs()));
  std::optional<std::string> logged;
  // While we are turned away the samples are held, and an empty request asks whether that is over.
  bool knocking = false;
  for (int64_t backoff_ms = kFirstBackoffMs;;
       backoff_ms = std::min(2 * backoff_ms, kLongestBackoffMs)) {
    const auto [verdict, trouble, retry_after_ms] =
        Post(knocking ? EmptyWriteRequest() : body, stop);
    if (verdict == Verdict::kTooLarge) return verdict;
    const bool answered = verdict == Verdict::kTaken || verdict == Verdict::kRejected;
    was_admitted_ = was_admitted_ || answered;
    if (answered && !knocking) {
      if (logged) Log(fmt::format("pushing to {} again", name_));
      rejections_ = verdict == Verdict::kTaken ? 0 : rejections_ + 1;
      // A receiver that rejects everything for a year must not fill the log.
      if (std::has_single_bit(static_cast<uint64_t>(rejections_))) {
        Log(fmt::format("{} rejected samples, which are not sent again ({} in a row): {}", name_,
                        rejections_, trouble));
      }
      return verdict;
    }
    knocking = verdict == Verdict::kTurnedAway || (knocking && !answered);
    const int64_t wait_ms =
        std::max(std::min(retry_after_ms, kLongestRetryAfterMs),
                 std::uniform_int_distribution(backoff_ms * 3 / 4, backoff_ms)(jitter));
    const std::string complaint = fmt::format("cannot push to {}: {}", name_, trouble);
    if (stop.stop_requested() ||
        (verdict == Verdict::kTurnedAway && !was_admitted_ && !retry_limits.for_admission) ||
        SystemClock().Now().monotonic_ms - began_ms + wait_ms > retry_limits.for_outage_ms) {
      throw PushHalted(complaint);
    }
    // Each new cause is logged, but not each new wording of the receiver's.
    const std::string cause = trouble.substr(0, trouble.find(" '"));
    if (!answered && std::exchange(logged, cause) != cause) {
      Log(complaint + "; the samples wait in the file");
    }
    if (!SleepFor(wait_ms, stop)) throw PushHalted(complaint);
  }
}

}  // namespace headroom
