#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <thread>

namespace headroom {

// A thread that takes one step after another. It starts at the first Wake.
class Worker {
 public:
  // Takes the monotonic time, and returns the milliseconds until the next step is due. It must own
  // all that it uses: a step that hangs on a dead file server is left behind, not waited for.
  using Step = std::function<int64_t(int64_t now_ms, const std::stop_token& stop)>;

  explicit Worker(Step step);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Asks for a step now.
  void Wake();
  // The same for any thread at any time, except that it does not start the worker.
  [[nodiscard]] std::function<void()> Waker() const;
  // Waits for the steps that have been asked for.
  void AwaitSteps(std::chrono::steady_clock::time_point deadline) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace headroom
