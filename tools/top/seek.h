#pragma once

#include <cstdint>

#include "tools/top/frame.h"
#include "tools/top/view.h"

namespace headroom::top {

// A move through recorded time, whose end only the files can tell.
struct Seek {
  enum class Kind : uint8_t {
    kSample,    // `amount` is -1 or 1.
    kEvent,     // The same.
    kDuration,  // `amount` is milliseconds, negative for back.
    kTime,      // `amount` is Unix milliseconds.
  };

  Kind kind = Kind::kSample;
  int64_t amount = 0;
};

// Moves the view, no further than the recording goes. Past its end the view is live again.
void ApplySeek(Fleet& fleet, const Selection& selection, const Edge& edge, const Seek& seek,
               View& view);

}  // namespace headroom::top
