#include <filesystem>

#include "recorder/os/child.h"
#include "recorder/os/log.h"
#include "tools/cli/tree_command.h"

namespace headroom {
namespace {

int RunAndRecord(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  if (words.empty()) throw UsageError("run needs a command, as in `headroom run -- make -j4`");
  AgentSpec terms = AgentSpecOf(arguments);
  if (terms.name.empty()) terms.name = std::filesystem::path(words.front()).filename();
  try {
    return RecordTree(arguments, std::move(terms),
                      [&](const AgentOptions& options) { return RunTree(words, options); });
  } catch (const CannotStart& failure) {
    Log(failure.what());
    return failure.status();
  }
}

}  // namespace

Command RunCommand() {
  return {"run",
          "-- COMMAND [ARGUMENT...]",
          "Run a command, record its process tree as a container, and sum up what it used",
          {{"--memory 2Gi -- make -j8", "record one command, without root", kInProgramHelp}},
          TreeFlags(),
          RunAndRecord};
}

}  // namespace headroom
