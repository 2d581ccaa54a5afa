#include <algorithm>

#include "recorder/os/clock.h"
#include "recorder/os/descriptor.h"
#include "tools/cli/parse_time.h"
#include "tools/cli/shared_options.h"
#include "tools/top/terminal.h"
#include "tools/top/viewer.h"

namespace headroom {
namespace {

constexpr int64_t kShortestRefreshMs = 100;
// A slow read, such as an hour's means of a large fleet, must leave time for keys and the machine.
constexpr int64_t kRestOverWork = 4;

int RunTop(const Arguments& arguments) {
  const Clock& clock = SystemClock();
  const int64_t refresh_ms =
      arguments.DurationMs("refresh", kShortestRefreshMs).value_or(kSecondMs);
  const top::ViewerOptions options{DatabasesOf(arguments), SelectionOf(arguments),
                                   arguments.TimeMs("at", clock.Now().unix_ms), ParseTimeMs};
  top::RequireTerminal();
  RaiseDescriptorLimit();
  top::Viewer viewer(options, clock.Now().unix_ms);
  top::Terminal terminal;
  int64_t due_ms = clock.Now().monotonic_ms + refresh_ms;
  while (!viewer.view().quit) {
    if (const Instant start = clock.Now(); start.monotonic_ms >= due_ms) {
      viewer.Refresh(start.unix_ms);
      const int64_t end_ms = clock.Now().monotonic_ms;
      due_ms = end_ms + std::max(refresh_ms, kRestOverWork * (end_ms - start.monotonic_ms));
    }
    terminal.Draw(viewer.Screen(clock.Now().unix_ms, terminal.size()));
    const auto keys = terminal.AwaitKeys(due_ms - clock.Now().monotonic_ms);
    if (!keys) break;
    viewer.Press(*keys, clock.Now().unix_ms, terminal.size());
  }
  return 0;
}

}  // namespace

Command TopCommand() {
  return {"top",
          "",
          "A full-screen view of the containers against their limits, live or replayed",
          {{"", "the left arrow steps back in time"}},
          {DatabasesOption(),
           FilterOption(),
           AtOption("Start the replay here"),
           {"refresh", "DURATION", "How often to look for new samples (default 1s)"}},
          RunTop};
}

}  // namespace headroom
