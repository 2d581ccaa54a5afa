#include "recorder/naming/worker.h"

#include <condition_variable>
#include <mutex>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "schema/model/time.h"

namespace headroom {

struct Worker::State {
  Step step;
  std::stop_source stop;
  std::mutex mutex;
  std::condition_variable changed;
  int64_t asked = 0;
  int64_t served = 0;
  bool finished = false;

  void Ask() {
    const std::scoped_lock lock(mutex);
    ++asked;
    changed.notify_all();
  }

  [[nodiscard]] int64_t TakeStep() const {
    try {
      return step(SystemClock().MonotonicUs() / 1000, stop.get_token());
    } catch (const std::exception& error) {
      LogOnce(std::string("a look-up of names failed, and will be tried again: ") + error.what());
      return kSecondMs;
    }
  }

  void Run() {
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      const int64_t serving = asked;
      lock.unlock();
      const std::chrono::milliseconds pause(TakeStep());
      lock.lock();
      served = serving;
      changed.notify_all();
      changed.wait_for(lock, pause, [&] { return asked != served || stop.stop_requested(); });
    }
    finished = true;
    changed.notify_all();
  }
};

Worker::Worker(Step step) : state_(std::make_shared<State>()) { state_->step = std::move(step); }

Worker::~Worker() {
  if (!thread_.joinable()) return;
  state_->stop.request_stop();
  state_->Ask();
  std::unique_lock lock(state_->mutex);
  const bool finished =
      state_->changed.wait_for(lock, std::chrono::seconds(2), [&] { return state_->finished; });
  lock.unlock();
  finished ? thread_.join() : thread_.detach();
}

void Worker::Wake() {
  state_->Ask();
  if (!thread_.joinable()) thread_ = std::thread([state = state_] { state->Run(); });
}

std::function<void()> Worker::Waker() const {
  return [weak = std::weak_ptr(state_)] {
    if (const std::shared_ptr<State> state = weak.lock()) state->Ask();
  };
}

void Worker::AwaitSteps(std::chrono::steady_clock::time_point deadline) const {
  if (!thread_.joinable()) return;
  std::unique_lock lock(state_->mutex);
  const int64_t awaited = state_->asked;
  state_->changed.wait_until(lock, deadline, [&] { return state_->served >= awaited; });
}

}  // namespace headroom
