#include "tools/push/pusher.h"

#include <fmt/core.h>

#include <cstdlib>

#include "recorder/os/log.h"
#include "recorder/os/waiting.h"
#include "tools/push/write_request.h"

namespace headroom {
namespace {

constexpr int64_t kPollMs = 2 * kSecondMs;
constexpr int64_t kPointsPerBatch = 100'000;
// A batch goes out series by series, and Prometheus refuses what is an hour behind its newest.
constexpr int64_t kLongestBatchMs = 10 * kMinuteMs;

}  // namespace

CursorFile& Pusher::TakeCursor() {
  if (cursor_) return *cursor_;
  if (!options_.cursor_file.empty()) return cursor_.emplace(options_.cursor_file);
  std::error_code ignored;
  return cursor_.emplace(fmt::format("{}.push-{:.8}",
                                     weakly_canonical(options_.database, ignored).string(),
                                     StableHash(receiver_.destination())));
}

Pusher::Reading Pusher::Resume(FileReader& file, const TickMark& sent) {
  Reading reading{Tailer(file, sent.id == 0 ? sent : file.FindTick(sent))};
  reading.streams.Resume(SeriesReader(file).Read(reading.tailer));
  return reading;
}

int64_t Pusher::ReadBatch(const PushPosition& position, std::optional<Reading>& reading,
                          const std::stop_token& stop) const {
  FileReader file(options_.database, [&] { return stop.stop_requested(); });
  if (file.is_imported()) {
    throw PushHalted(fmt::format("{} holds imported data: push each node's own recording instead",
                                 options_.database.string()));
  }
  const auto [sent, sending] = position;
  if (!reading || file.FindTick(sent) != sent) reading = Resume(file, sent);
  auto& [tailer, streams] = *reading;
  const bool repeats = sending.id != 0 && file.FindTick(sending) == sending;
  SeriesReader reader(file);
  int64_t ticks = 0;
  int64_t first_ms = 0;
  while (tailer.Step(file)) {
    const TickMark& tick = tailer.latest();
    if (ticks++ == 0) first_ms = tick.unix_ms;
    if (ticks == 1 && sent.id != 0 && tick.id > sent.id + 1) {
      LogOnce(fmt::format("the samples from {} to {} expired before they could be pushed",
                          FormatUtc(sent.unix_ms), FormatUtc(tick.unix_ms)));
    }
    streams.Add(reader.Read(tailer), tick.unix_ms);
    const bool full = streams.unsent_points() >= kPointsPerBatch ||
                      std::abs(tick.unix_ms - first_ms) >= kLongestBatchMs;
    if (repeats ? tick.id >= sending.id : full) break;
  }
  return ticks;
}

void Pusher::CatchUp(const RetryLimits& retry_limits, const std::stop_token& stop) {
  CursorFile& cursor = TakeCursor();
  while (true) {
    std::optional<Reading> reading = std::exchange(reading_, std::nullopt);
    const int64_t ticks = ReadBatch(cursor.position(), reading, stop);
    if (ticks == 0 || !reading) {
      reading_ = std::move(reading);
      return;
    }
    const TickMark last = reading->tailer.latest();
    cursor.Save({cursor.position().sent, last});
    EncodeWriteRequests(reading->streams.TakeUnsent(), options_.labels,
                        [&](const std::string& body) {
                          if (!receiver_.Deliver(body, retry_limits, stop)) ++rejected_requests_;
                        });
    cursor.Save({last, {}});
    sent_ticks_ += ticks;
    reading_ = std::move(reading);
  }
}

void Pusher::Follow(const RetryLimits& retry_limits, const std::stop_token& stop) {
  std::string trouble;
  do {
    try {
      CatchUp(retry_limits, stop);
      trouble.clear();
    } catch (const PushHalted&) {
      if (!stop.stop_requested()) throw;
    } catch (const Error& failure) {
      if (stop.stop_requested() || std::exchange(trouble, failure.what()) == failure.what())
        continue;
      Log(fmt::format("pushing waits: {}", trouble));
    }
  } while (SleepFor(kPollMs, stop));
}

}  // namespace headroom
