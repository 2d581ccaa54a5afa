#include "recorder/os/signals.h"
#include "schema/db/open.h"
#include "tools/cli/serving_options.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

int RunServe(const Arguments& arguments) {
  const SiteOptions options = SiteOptionsOf(arguments, DatabasesOf(arguments));
  const Signals signals{SIGTERM, SIGINT};
  const std::unique_ptr<HttpServer> server = MakeServer(options);
  // A file that has no samples yet will do, but a mistyped name would not.
  for (const std::filesystem::path& path : options.databases) {
    if (DatabaseFiles({&path, 1}) == std::vector{path}) OpenForReading(path);
  }
  StartServer(*server);
  while (!signals.Wait(kDayMs * 1000)) {
  }
  return 0;
}

}  // namespace

Command ServeCommand() {
  return {
      "serve", "", "A live page, the JSON API, /metrics and /jmx over read-only HTTP",
      Concatenate({{DatabasesOption()}, ListenFlags("Where to listen (default 127.0.0.1:9738)")}),
      RunServe};
}

}  // namespace headroom
