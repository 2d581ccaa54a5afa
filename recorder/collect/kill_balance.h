#pragma once

#include <algorithm>
#include <cstdint>

namespace headroom {

// The kills that one counter has gained, less those that an event explains. Counters and the log
// are not read at the same instant, so a surplus on either side waits one tick for its match.
class KillBalance {
 public:
  void Gain(int64_t kills) { recent_ += kills; }
  void Explain(int64_t kills) {
    const int64_t of_earlier = std::clamp<int64_t>(earlier_, 0, kills);
    earlier_ -= of_earlier;
    recent_ -= kills - of_earlier;
  }
  [[nodiscard]] int64_t unexplained() const { return std::max<int64_t>(0, earlier_ + recent_); }

  // Call it at the end of each tick. Returns the kills that stay unexplained for good.
  int64_t Age() {
    const int64_t lost = std::max<int64_t>(0, earlier_);
    // A negative figure is a kill that was explained before this counter showed it.
    earlier_ = recent_ + (earlier_ < 0 ? std::max(earlier_, -std::max<int64_t>(0, recent_)) : 0);
    recent_ = 0;
    return lost;
  }

 private:
  int64_t earlier_ = 0;
  int64_t recent_ = 0;
};

}  // namespace headroom
