#include "tools/cli/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"

namespace headroom {

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) == 1),
      shown_us_(on_terminal_ ? 0 : SystemClock().MonotonicUs()) {}

ProgressLine::~ProgressLine() {
  if (drawn_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

void ProgressLine::Show(std::string_view activity, double share) {
  const int64_t now_us = SystemClock().MonotonicUs();
  if (now_us - shown_us_ < (on_terminal_ ? 100'000 : 10'000'000)) return;
  shown_us_ = now_us;
  const std::string text = fmt::format("{} {:.0f}%", activity, std::min(share, 1.0) * 100);
  drawn_ = on_terminal_;
  on_terminal_ ? fmt::print(stderr, "\r{}\x1b[K", text) : Log(text);
}

}  // namespace headroom
