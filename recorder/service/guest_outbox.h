#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <thread>

#include "recorder/service/guest_tick.h"

namespace headroom {

// Keeps waiting ticks few and fresh by merging the oldest. That loses detail, but no total.
void CompactGuestTicks(std::deque<GuestTick>& ticks, int64_t now_ms);

// The thread that has a guest's ticks stored, so that no disk, lock or recorder delays the guest's
// sampling or its signals. Of all that goes wrong it logs one line.
class GuestOutbox {
 public:
  GuestOutbox(const std::filesystem::path& database, const GuestSetting& setting);
  GuestOutbox(const GuestOutbox&) = delete;
  GuestOutbox& operator=(const GuestOutbox&) = delete;
  ~GuestOutbox() { Finish(); }

  void Post(GuestTick tick);
  // Gives what is left a few seconds. Returns whether every tick was stored.
  bool Finish();

 private:
  class Courier;

  std::shared_ptr<Courier> courier_;  // Shared with the thread, which a hung disk can strand.
  std::thread thread_;
};

}  // namespace headroom
