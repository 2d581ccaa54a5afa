#include "recorder/service/guest_outbox.h"

#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <utility>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/service/guest_delivery.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr size_t kMostWaitingTicks = 300;
constexpr std::chrono::milliseconds kPauseWhenBusy(50);
constexpr std::chrono::seconds kPauseAfterFailure(1);
// A daemon's restart should pass without a word.
constexpr int64_t kQuietTroubleMs = 10 * kSecondMs;
constexpr int64_t kPatienceAtTheEndMs = 3 * kSecondMs;
constexpr int64_t kPatienceInAQueueMs = 12 * kSecondMs;
constexpr std::chrono::seconds kLongestFinish(15);

bool IsStale(const GuestTick& tick, int64_t now_ms) {
  return tick.unix_ms < now_ms - kOldestGuestTickMs;
}

}  // namespace

void CompactGuestTicks(std::deque<GuestTick>& ticks, int64_t now_ms) {
  while (ticks.size() > kMostWaitingTicks || (ticks.size() > 1 && IsStale(ticks[0], now_ms))) {
    ticks[0].Absorb(ticks[1]);
    ticks[1] = std::move(ticks[0]);
    ticks.pop_front();
  }
}

class GuestOutbox::Courier {
 public:
  Courier(std::filesystem::path database, GuestSetting setting)
      : database_(std::move(database)), setting_(std::move(setting)) {}

  void Post(GuestTick tick) {
    const std::scoped_lock lock(mutex_);
    const int64_t now_ms = tick.unix_ms;
    waiting_.push_back(std::move(tick));
    CompactGuestTicks(waiting_, now_ms);
    changed_.notify_all();
  }

  void Run() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return closed_ms_ || HasFresh(); });
      if (waiting_.empty()) break;
      const std::optional<int64_t> closed_ms = closed_ms_;
      const Delivery delivery = Flush(lock);
      const bool busy = delivery.outcome == Delivery::Outcome::kBusy;
      const int64_t patience_ms =
          delivery.lock_is_moving ? kPatienceInAQueueMs : kPatienceAtTheEndMs;
      if (closed_ms && (!busy || NowMs() - *closed_ms > patience_ms)) {
        if (!waiting_.empty()) Lose(delivery.trouble);
        break;
      }
      if (busy) changed_.wait_for(lock, kPauseWhenBusy);
      if (delivery.outcome == Delivery::Outcome::kFailed) {
        changed_.wait_for(lock, kPauseAfterFailure, [this] { return closed_ms_.has_value(); });
      }
    }
    done_ = true;
    changed_.notify_all();
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    if (!closed_ms_) closed_ms_ = NowMs();
    changed_.notify_all();
  }

  bool AwaitDone() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, kLongestFinish, [this] { return done_; })) {
      Lose("it does not answer");
    }
    return done_;
  }

  bool lost_any() {
    const std::scoped_lock lock(mutex_);
    return lost_any_;
  }

 private:
  static int64_t NowMs() { return SystemClock().Now().monotonic_ms; }

  // A tick that has gone stale alone waits for the next to merge with.
  [[nodiscard]] bool HasFresh() const {
    return !waiting_.empty() && !IsStale(waiting_.back(), SystemClock().Now().unix_ms);
  }

  Delivery Flush(std::unique_lock<std::mutex>& lock) {
    CompactGuestTicks(waiting_, SystemClock().Now().unix_ms);
    std::deque<GuestTick> ticks = std::exchange(waiting_, {});
    const bool are_last = closed_ms_ || ticks.back().ended;
    lock.unlock();
    const Delivery delivery = DeliverGuestTicks(database_, setting_, ticks, are_last);
    lock.lock();
    waiting_.insert(waiting_.begin(), ticks.begin(), ticks.end());
    if (delivery.outcome == Delivery::Outcome::kDone) {
      troubled_ms_.reset();
    } else if (ticks.empty()) {
      Lose(delivery.trouble);
    } else if (!troubled_ms_) {
      troubled_ms_ = NowMs();
    } else if (NowMs() - *troubled_ms_ > kQuietTroubleMs) {
      Complain(delivery.trouble);
    }
    return delivery;
  }

  void Lose(const std::string& trouble) {
    lost_any_ = true;
    Complain(trouble);
  }

  void Complain(const std::string& trouble) {
    if (std::exchange(complained_, true)) return;
    Log(fmt::format("cannot record into {}: {}", database_.string(), trouble));
  }

  const std::filesystem::path database_;
  const GuestSetting setting_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::deque<GuestTick> waiting_;
  std::optional<int64_t> closed_ms_;    // Monotonic, like the next.
  std::optional<int64_t> troubled_ms_;  // Since when nothing could be stored.
  bool done_ = false;
  bool complained_ = false;
  bool lost_any_ = false;
};

GuestOutbox::GuestOutbox(const std::filesystem::path& database, const GuestSetting& setting)
    : courier_(std::make_shared<Courier>(database, setting)) {
  try {
    thread_ = std::thread([courier = courier_] { courier->Run(); });
  } catch (const std::system_error&) {
    // At a limit on processes, all is stored at the end.
    return;
  }
}

void GuestOutbox::Post(GuestTick tick) { courier_->Post(std::move(tick)); }

bool GuestOutbox::Finish() {
  const std::shared_ptr<Courier> courier = std::move(courier_);
  if (!courier) return false;
  courier->Close();
  if (!thread_.joinable()) {
    courier->Run();
  } else if (courier->AwaitDone()) {
    thread_.join();
  } else {
    thread_.detach();
  }
  return !courier->lost_any();
}

}  // namespace headroom
