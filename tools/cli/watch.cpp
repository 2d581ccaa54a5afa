#include "recorder/sources/parse.h"
#include "tools/cli/tree_command.h"

namespace headroom {
namespace {

int WatchAndRecord(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.Text("pid");
  if (!given) throw UsageError("watch needs a process, as in `headroom watch --pid 1234`");
  const int64_t pid = ParseCount(*given).value_or(0);
  if (pid == 0) arguments.Reject("pid", "a process id");
  return RecordTree(arguments, AgentSpecOf(arguments),
                    [&](const AgentOptions& options) { return WatchTree(pid, options); });
}

}  // namespace

Command WatchCommand() {
  return {"watch",
          "",
          "Record the tree of a running process as a container, until it ends",
          {{"--pid 4242 --name import", "record a job that already runs"}},
          Concatenate({{{"pid", "N", "The process"}}, TreeFlags()}),
          WatchAndRecord};
}

}  // namespace headroom
