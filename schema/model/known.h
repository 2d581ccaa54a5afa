#pragma once

#include <algorithm>
#include <optional>

namespace headroom {

// A sum or a maximum stays unknown until it has a known term.
inline void AddIfKnown(std::optional<double>& sum, std::optional<double> term) {
  if (term) sum = sum.value_or(0) + *term;
}
inline void RaiseIfKnown(std::optional<double>& highest, std::optional<double> candidate) {
  if (candidate > highest) highest = candidate;
}

inline std::optional<double> ScaledIfKnown(std::optional<double> amount, double factor) {
  return amount ? std::optional(*amount * factor) : std::nullopt;
}
inline std::optional<double> RatioIfKnown(std::optional<double> part, std::optional<double> whole) {
  return part && whole && *whole > 0 ? std::optional(*part / *whole) : std::nullopt;
}

}  // namespace headroom
