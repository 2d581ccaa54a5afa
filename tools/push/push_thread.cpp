#include "tools/push/push_thread.h"

#include <fmt/core.h>

#include "recorder/os/log.h"
#include "recorder/os/waiting.h"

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
  constexpr int64_t kTimeoutMs = 5 * kSecondMs;
  thread_ = {};
  try {
    pusher_.CatchUp({0, false}, Deadline(kTimeoutMs).token());
  } catch (const Error& failure) {
    Log(fmt::format("the rest will be pushed at the next start: {}", failure.what()));
  }
}

}  // namespace headroom
