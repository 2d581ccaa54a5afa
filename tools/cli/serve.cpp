#include "recorder/os/signals.h"
#include "schema/db/open.h"
#include "tools/cli/alerting_options.h"
#include "tools/cli/serving_options.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

int RunServe(const Arguments& arguments) {
  const SiteOptions options = SiteOptionsOf(arguments, DatabasesOf(arguments));
  const Signals signals{SIGTERM, SIGINT, SIGPIPE};
  const std::unique_ptr<HttpServer> server = MakeServer(options);
  // A file that has no samples yet will do, but a mistyped name would not.
  for (const std::filesystem::path& path : options.databases) {
    if (DatabaseFiles({&path, 1}) == std::vector{path}) OpenForReading(path);
  }
  std::optional<AlertSender> alerts;
  if (IsAskedFor(arguments, AlertFlags()))
    alerts.emplace(AlertOptionsOf(arguments, options.databases));
  StartServer(*server);
  if (alerts) alerts->Start();
  for (std::optional<siginfo_t> signal; !signal || signal->si_signo == SIGPIPE;)
    signal = signals.Wait(kDayMs * 1000);
  return 0;
}

}  // namespace

Command ServeCommand() {
  return {"serve",
          "",
          "A live page, the JSON API, /metrics and /jmx over read-only HTTP",
          {{"", "then open http://127.0.0.1:9738"}},
          Concatenate({{DatabasesOption()},
                       ListenFlags("Where to listen (default 127.0.0.1:9738)"),
                       AlertFlags(),
                       {AlertRuleOption()}}),
          RunServe};
}

}  // namespace headroom
