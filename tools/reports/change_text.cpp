#include "tools/reports/change_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {

// YAML also forbids the two non-characters that a terminal does not mind.
std::string OnOneLine(std::string_view text) {
  return ReplaceAll(ReplaceAll(Printable(text), "\uFFFE", R"(\xef\xbf\xbe)"), "\uFFFF",
                    R"(\xef\xbf\xbf)");
}

std::string ShellWord(std::string_view text) { return QuoteForShell(OnOneLine(text)); }

std::string ReasonComment(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  const bool says_how_long = !advised.holds_for_ms || advised.growth_bytes_per_day;
  return fmt::format(
      "# {}: {}{}\n", OnOneLine(each.workload.Title()), advised.reason,
      says_how_long ? ""
                    : "; it should hold for " + FormatDuration(advised.holds_for_ms.value_or(0)));
}

int64_t WholeMebibytes(double bytes) { return std::llround(std::ceil(bytes / kMiB)); }

int64_t ScaledCores(double cores, double per_core, int64_t least, int64_t most) {
  return std::clamp<int64_t>(std::llround(cores * per_core), least, most);
}

}  // namespace headroom
