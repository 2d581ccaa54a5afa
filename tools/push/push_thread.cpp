#include "tools/push/push_thread.h"

#include <fmt/core.h>

#include "recorder/os/log.h"

namespace headroom {

void PushThread::Start() {
  Log(fmt::format("pushing to {}", pusher_.receiver_name()));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      pusher_.Follow({}, stop);
    } catch (const std::exception& failure) {
      Log(fmt::format("pushing has stopped, and recording goes on: {}", failure.what()));
    }
  });
}

void PushThread::Finish() {
  constexpr int64_t kPatienceMs = 5 * kSecondMs;
  thread_ = {};
  std::stop_source too_late;
  const std::jthread timer([&](const std::stop_token& stop) {
    if (SleepFor(kPatienceMs, stop)) too_late.request_stop();
  });
  try {
    pusher_.CatchUp({0, false}, too_late.get_token());
  } catch (const Error& failure) {
    Log(fmt::format("the rest will be pushed at the next start: {}", failure.what()));
  }
}

}  // namespace headroom
