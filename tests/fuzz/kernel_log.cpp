#include "recorder/sources/oom_report.h"
#include "schema/model/text.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

namespace headroom {

bool FuzzKernelLog(std::string_view input) {
  OomReportParser parser(4096);
  while (!input.empty()) {
    if (const auto record = ParseKernelRecord(TakeUntil(input, '\n'))) parser.Feed(*record);
  }
  const std::vector<KernelKill> kills = parser.Take();
  for (const KernelKill& kill : kills) {
    RequireAmount(kill.limit_bytes, "the limit");
    Require(kill.victim.rss_bytes.value_or(0) >= 0, "the victim's size is not negative");
    Require(kill.largest_tasks.size() <= kMostTasksKept, "few tasks are kept");
  }
  return !kills.empty();
}

}  // namespace headroom
