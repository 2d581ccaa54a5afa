#pragma once

#include <thread>

#include "tools/push/pusher.h"

namespace headroom {

// A pusher beside a recorder, which no receiver can stop or hold up.
class PushThread {
 public:
  // Starts no thread yet. Throws as Pusher does.
  explicit PushThread(const PushOptions& options) : pusher_(options) {}

  void Start();
  // Sends the last ticks too, if that takes no more than a few seconds.
  void Finish();

 private:
  Pusher pusher_;
  std::jthread thread_;
};

}  // namespace headroom
