#include "tools/render/units.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <ctime>
#include <utility>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

// Neither "0" for a little nor "100%" for nearly all.
std::string FormatPercent(double ratio) {
  const double percent = ratio * 100;
  if (percent > 0 && percent < 0.5) return "<1%";
  return fmt::format("{:.0f}%", percent > 99 && percent < 100 ? 99 : percent);
}

std::string FormatCores(double cores) {
  if (cores == std::trunc(cores) || std::abs(cores) >= 100) return fmt::format("{:.0f}", cores);
  if (cores > 0 && cores < 0.0005) return "<0.001";
  const int decimals = std::abs(cores) < 0.0995 ? 3 : 2;
  return fmt::format("{:.{}f}", cores, std::abs(cores) >= 10 ? 1 : decimals);
}

}  // namespace

std::string FormatValue(std::optional<double> value, Unit unit) {
  if (!value) return "?";
  switch (unit) {
    case Unit::kBytes:
      return FormatBytes(*value);
    case Unit::kBytesPerSecond:
      return FormatBytes(*value) + "/s";
    case Unit::kPerSecond:
      return FormatCores(*value) + "/s";
    case Unit::kRatio:
      return FormatPercent(*value);
    case Unit::kCores:
    case Unit::kNumber:
      break;
  }
  return FormatCores(*value);
}

std::string FormatChange(double before, double after, Unit unit) {
  const std::string before_text = FormatValue(before, unit);
  const std::string after_text = FormatValue(after, unit);
  if (before == after || before_text != after_text) return before_text + " → " + after_text;
  if (unit == Unit::kBytes) {
    for (const auto& [name, bytes] :
         {std::pair("Gi", kGiB), {"Mi", kMiB}, {"Ki", kKiB}, {"B", 1}}) {
      const auto size = static_cast<double>(bytes);
      if (std::abs(after - before) >= size) {
        return fmt::format("{0:.0f}{2} → {1:.0f}{2}", std::round(before / size),
                           std::round(after / size), name);
      }
    }
  }
  // Six digits hide the noise of a quotient such as 1/3, and nearly always tell two figures apart.
  return fmt::format("{:g}", before) == fmt::format("{:g}", after)
             ? fmt::format("{} → {}", before, after)
             : fmt::format("{:g} → {:g}", before, after);
}

std::string FormatLocal(int64_t unix_ms, const char* pattern) {
  const std::time_t unix_s = FloorTo(unix_ms, kSecondMs) / kSecondMs;
  std::tm local{};
  if (localtime_r(&unix_s, &local) == nullptr) return "?";
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &local)};
}

std::string FormatWindow(const Window& window) {
  const auto same = [&](const char* pattern) {
    return FormatLocal(window.from_ms, pattern) == FormatLocal(window.to_ms, pattern);
  };
  return fmt::format("{} to {} ({})",
                     FormatLocal(window.from_ms, same("%Z") ? "%F %T" : "%F %T %Z"),
                     FormatLocal(window.to_ms, same("%F") ? "%T %Z" : "%F %T %Z"),
                     FormatDuration(window.length_ms()));
}

std::string Counted(double count, const std::string& noun) {
  return fmt::format("{:.0f} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace headroom
