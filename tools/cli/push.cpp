#include <fmt/core.h>

#include <future>

#include "recorder/os/log.h"
#include "recorder/os/signals.h"
#include "schema/db/open.h"
#include "tools/cli/pushing_options.h"
#include "tools/cli/shared_options.h"
#include "tools/push/pusher.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

constexpr int64_t kOnceTimeoutMs = 30 * kSecondMs;

int RunPush(const Arguments& arguments) {
  if (!arguments.Has("url")) {
    throw UsageError("push needs --url, such as --url http://localhost:8428/api/v1/write");
  }
  PushOptions options = PushOptionsOf(arguments, "", DatabaseOf(arguments));
  options.cursor_file = arguments.File("cursor");
  const bool once = arguments.Has("once");
  OpenForReading(options.database);
  const Signals signals{SIGTERM, SIGINT, SIGPIPE};
  Pusher pusher(options);
  pusher.TakeCursor();
  Log(fmt::format("pushing {} to {}", options.database.string(), pusher.receiver_name()));
  std::stop_source stop;
  std::future<void> done = std::async(std::launch::async, [&] {
    once ? pusher.CatchUp({kOnceTimeoutMs, false}, stop.get_token())
         : pusher.Follow({.for_admission = false}, stop.get_token());
  });
  while (done.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    const std::optional<siginfo_t> signal = signals.Wait(100'000);
    if (signal && signal->si_signo != SIGPIPE) stop.request_stop();
  }
  done.get();
  Log(fmt::format("sent {}", Counted(static_cast<double>(pusher.sent_ticks()), "tick")));
  if (once && pusher.rejected_requests() > 0) {
    throw Error(fmt::format("the receiver rejected {}, for the reason above",
                            Counted(static_cast<double>(pusher.rejected_requests()), "request")));
  }
  return 0;
}

}  // namespace

Command PushCommand() {
  return {
      "push",
      "",
      "Send a recording to a Prometheus-compatible store, and keep it up to date",
      {{"--url http://prometheus:9090/api/v1/write", "send, and keep sending"}},
      Concatenate({{DatabaseOption()},
                   PushFlags(""),
                   {{"cursor", "FILE", "Note here what was sent (default: beside the database)"},
                    {"once", "", "Stop when all that the file holds has been sent"}}}),
      RunPush};
}

}  // namespace headroom
