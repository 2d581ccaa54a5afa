#pragma once

#include <cmath>
#include <optional>
#include <stdexcept>

namespace headroom {

inline void Require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// Whatever is known of a use, a limit or a request must fit a column of integers.
inline void RequireAmount(std::optional<double> amount, const char* name) {
  Require(!amount || (*amount >= 0 && *amount < 0x1p63), name);
}

}  // namespace headroom
