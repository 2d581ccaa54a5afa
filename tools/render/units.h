#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "schema/model/metric.h"
#include "schema/model/time.h"

namespace headroom {

// For people: about three digits, with the unit. Unknown is "?".
std::string FormatValue(std::optional<double> value, Unit unit);
// "1Gi → 2Gi". Figures that would read alike get more digits: "1300Mi → 1301Mi".
std::string FormatChange(double before, double after, Unit unit);

// strftime in the local zone.
std::string FormatLocal(int64_t unix_ms, const char* pattern = "%Y-%m-%d %H:%M:%S");
// "2026-03-01 12:00:00 to 12:05:00 CET (5m)"
std::string FormatWindow(const Window& window);
// "1 kill", "2 kills"
std::string Counted(double count, const std::string& noun);

}  // namespace headroom
