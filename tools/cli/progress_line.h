#pragma once

#include <cstdint>
#include <string_view>

namespace headroom {

// One line on standard error that rewrites itself on a terminal. A log gets a line now and then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void Show(std::string_view activity, double share);

 private:
  bool on_terminal_;
  int64_t shown_us_;
  bool drawn_ = false;
};

}  // namespace headroom
