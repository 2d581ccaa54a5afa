#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <list>
#include <nlohmann/json.hpp>

#include "recorder/os/clock.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "tests/support/browser.h"
#include "tests/support/web.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/collect_process.h"
#include "tools/bench/simulation.h"

namespace headroom {
namespace {

constexpr int kPageContainers = 1000;
constexpr int64_t kPageIntervalMs = 5 * kSecondMs;
constexpr int64_t kPageWatchMs = 3 * kMinuteMs;

// One in fifty stays near its limit, so that the alerts have work to do.
Activity PageActivity(int container, int64_t unix_ms, int64_t /*interval_ms*/) {
  const double share = container % 50 == 0 ? 0.9 : 0.6 * Noise(container, 0, 0);
  const double bytes = (share + (0.01 * Noise(container, unix_ms, 0))) * 8 * kGiB;
  return {Noise(container, unix_ms, 1) / 10, bytes, bytes, 1e4, 1e5, 1e5, 1e5};
}

// A page on a `serve` of its own. That is the recorder's server without its collector, so all of
// the process's CPU is the page's.
struct OpenPage {
  OpenPage(const std::string& file, std::string view_name, std::string view_address)
      : name(std::move(view_name)),
        address(std::move(view_address)),
        server(Headroom({"serve", "--db", file, "--listen", "0"})) {}

  [[nodiscard]] double ServerCpuMs() const {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(server.pid(), &clock) != 0 || clock_gettime(clock, &used) != 0)
      throw Error("the server has ended");
    return (static_cast<double>(used.tv_sec) * 1e3) + (static_cast<double>(used.tv_nsec) / 1e6);
  }

  std::string name;
  std::string address;
  Process server;
  Browser browser;
  double cpu_before_ms = 0;
};

// From the start of the navigation to the frame after the one that has the containers' rows.
void TimeOverview(const std::string& file) {
  constexpr int kLoads = 7;
  OpenPage page(file, "", "");
  page.browser.Call("Page.addScriptToEvaluateOnNewDocument", {{"source", R"(
    var usable_ms;
    const look = () => (document.querySelector("#containers tbody a")
      ? requestAnimationFrame(() => { usable_ms = performance.now(); }) : requestAnimationFrame(look));
    look();)"}});
  std::vector<double> times_ms;
  for (int load = 0; load < kLoads; ++load) {
    page.browser.Open(ListeningUrl(page.server) + "/#");
    times_ms.push_back(page.browser.Run("await until(() => usable_ms); return usable_ms;"));
    page.browser.AwaitText("#containers h2", "1,000");
    PauseMs(kSecondMs);
  }
  const double first_ms = times_ms.front();
  std::ranges::sort(times_ms);
  fmt::print(
      "the overview of {} containers is usable in {:.0f} ms: from {:.0f} to {:.0f}, and {:.0f} in "
      "a "
      "new browser; target 1000, {}\n",
      kPageContainers, times_ms[kLoads / 2], times_ms.front(), times_ms.back(), first_ms,
      times_ms.back() < 1000 ? "met" : "MISSED");
}

}  // namespace

void BenchPage() {
  const TempDir folder;
  const std::string file = folder / "page.db";
  const auto now_ms = [] { return SystemClock().Now().unix_ms; };
  Simulation simulation(file, now_ms() - (70 * kMinuteMs), PageActivity, kPageContainers);
  // The second catches up with the time that the first took.
  for (int round = 0; round < 2; ++round) simulation.RunUntil(now_ms(), kPageIntervalMs, 1);
  TimeOverview(file);

  std::list<OpenPage> pages;
  pages.emplace_back(file, "overview", "/");
  pages.emplace_back(file, "workload", "/#workload=" + SimulatedName(0));
  pages.emplace_back(file, "node", "/#node=simulated");
  simulation.RunUntil(now_ms(), kPageIntervalMs, 1);
  for (OpenPage& page : pages) {
    page.browser.Open(ListeningUrl(page.server) + page.address);
    page.browser.Run("performance.setResourceTimingBufferSize(10000);");
    page.browser.Await("all('section').length > 1 && !document.body.innerText.includes('Loading')");
  }
  PauseMs(kSecondMs);
  const int64_t began_ms = now_ms();
  for (OpenPage& page : pages) page.cpu_before_ms = page.ServerCpuMs();
  while (now_ms() - began_ms < kPageWatchMs) {
    simulation.RunUntil(now_ms(), kPageIntervalMs, 1);
    PauseMs(200);
  }
  for (OpenPage& page : pages) {
    const double percent =
        100 * (page.ServerCpuMs() - page.cpu_before_ms) / static_cast<double>(now_ms() - began_ms);
    const int refreshes = page.browser.Run(
        fmt::format("return performance.getEntriesByType('resource').filter((each) => "
                    "each.name.includes('/page/{}?')).length - 1;",
                    page.name));
    fmt::print("an open {} view, {} refreshes in {}: {:.2f}% of a core; target 2, {}\n", page.name,
               refreshes, FormatDuration(kPageWatchMs), percent, percent < 2 ? "met" : "MISSED");
  }
}

}  // namespace headroom
