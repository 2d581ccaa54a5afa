#pragma once

#include <cstdint>
#include <vector>

#include "tools/top/keys.h"
#include "tools/top/line.h"

struct screen;

namespace headroom::top {

// Throws Error unless both stdin and stdout are a terminal.
void RequireTerminal();

// The whole terminal, until it is destroyed. Signals take effect only within AwaitKeys, so that the
// process is never suspended in the middle of a read transaction.
class Terminal {
 public:
  // Throws Error if $TERM is unknown or cannot place the cursor.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] Size size() const { return size_; }
  void Draw(const Lines& lines) const;

  // All that has been typed. It is empty after the timeout, a resize or a suspension, and absent
  // when the program is told to end or its terminal is gone.
  std::optional<std::vector<Key>> AwaitKeys(int64_t timeout_ms);

 private:
  // False if one of them ends the program.
  bool HandleSignals();
  void Repaint();

  int signal_descriptor_ = -1;
  ::screen* screen_ = nullptr;
  Size size_;
  bool utf8_ = false;
  bool colour_ = false;
};

}  // namespace headroom::top
