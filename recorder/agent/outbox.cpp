#include "recorder/agent/outbox.h"

#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <utility>

#include "recorder/agent/delivery.h"
#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr size_t kMostWaitingTicks = 300;
constexpr std::chrono::milliseconds kPauseWhenBusy(50);
constexpr std::chrono::seconds kPauseAfterFailure(1);
// Shorter trouble is not logged, so that a restart of the daemon causes no warning.
constexpr int64_t kQuietTroubleMs = 10 * kSecondMs;
constexpr int64_t kTimeoutAtTheEndMs = 3 * kSecondMs;
constexpr int64_t kTimeoutInAQueueMs = 12 * kSecondMs;
constexpr std::chrono::seconds kLongestFinish(15);

bool IsStale(const AgentTick& tick, int64_t now_ms) {
  return tick.unix_ms < now_ms - kOldestAgentTickMs;
}

}  // namespace

void CompactAgentTicks(std::deque<AgentTick>& ticks, int64_t now_ms) {
  while (ticks.size() > kMostWaitingTicks || (ticks.size() > 1 && IsStale(ticks[0], now_ms))) {
    ticks[0].Absorb(ticks[1]);
    ticks[1] = std::move(ticks[0]);
    ticks.pop_front();
  }
}

class AgentOutbox::Sender {
 public:
  Sender(std::filesystem::path database, AgentSetting setting)
      : database_(std::move(database)), setting_(std::move(setting)) {}

  void Post(AgentTick tick) {
    const std::scoped_lock lock(mutex_);
    const int64_t now_ms = tick.unix_ms;
    waiting_.push_back(std::move(tick));
    CompactAgentTicks(waiting_, now_ms);
    changed_.notify_all();
  }

  void Run() {
    std::unique_lock lock(mutex_);
    int64_t timeout_ms = kTimeoutAtTheEndMs;
    while (true) {
      changed_.wait(lock, [this] { return closed_ms_ || HasFresh(); });
      if (waiting_.empty()) break;
      const std::optional<int64_t> closed_ms = closed_ms_;
      const Delivery delivery = Flush(lock);
      const bool busy = delivery.outcome == Delivery::Outcome::kBusy;
      if (closed_ms && delivery.queue_is_moving) timeout_ms = kTimeoutInAQueueMs;
      if (closed_ms && (!busy || NowMs() - *closed_ms > timeout_ms)) {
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
    CompactAgentTicks(waiting_, SystemClock().Now().unix_ms);
    std::deque<AgentTick> ticks = std::exchange(waiting_, {});
    const bool are_last = closed_ms_ || ticks.back().ended;
    lock.unlock();
    const Delivery delivery = DeliverAgentTicks(database_, setting_, ticks, are_last);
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
  const AgentSetting setting_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::deque<AgentTick> waiting_;
  std::optional<int64_t> closed_ms_;    // Monotonic, like the next.
  std::optional<int64_t> troubled_ms_;  // Since when nothing could be stored.
  bool done_ = false;
  bool complained_ = false;
  bool lost_any_ = false;
};

AgentOutbox::AgentOutbox(const std::filesystem::path& database, const AgentSetting& setting)
    : sender_(std::make_shared<Sender>(database, setting)) {
  try {
    thread_ = std::thread([sender = sender_] { sender->Run(); });
  } catch (const std::system_error&) {
    // At a limit on processes, all is stored at the end.
    return;
  }
}

void AgentOutbox::Post(AgentTick tick) { sender_->Post(std::move(tick)); }

bool AgentOutbox::Finish() {
  const std::shared_ptr<Sender> sender = std::move(sender_);
  if (!sender) return false;
  sender->Close();
  if (!thread_.joinable()) {
    sender->Run();
  } else if (sender->AwaitDone()) {
    thread_.join();
  } else {
    thread_.detach();
  }
  return !sender->lost_any();
}

}  // namespace headroom
