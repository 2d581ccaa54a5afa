#include "tools/cli/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/log.h"
#include "schema/db/connection.h"
#include "schema/db/sqlite_version.h"
#include "schema/model/text.h"
#include "tools/cli/help.h"
#include "tools/cli/parse_options.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

const Command& CommandNamed(const std::string& name) {
  const auto found = std::ranges::find(AllCommands(), name, &Command::name);
  if (found != AllCommands().end()) return *found;
  if (name.starts_with('-')) {
    throw UsageError(fmt::format("options follow the command, as in `headroom status {}`", name));
  }
  std::vector<std::string> names;
  for (const Command& command : AllCommands()) names.push_back(command.name);
  const std::vector<std::string> nearest = NearestWords(name, names);
  throw UsageError(
      fmt::format("there is no command '{}'{}: see `headroom --help`", name,
                  nearest.empty() ? "" : fmt::format(" (did you mean {}?)", nearest.front())));
}

int Dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    fmt::print(stderr, "{}", ProgramHelp());
    return 2;
  }
  const std::string& first = words.front();
  if (first == "--version") {
    Print(fmt::format("headroom {}\n", HEADROOM_VERSION));
    return 0;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    Print(words.size() > 1 ? CommandHelp(CommandNamed(words[1])) : ProgramHelp());
    return 0;
  }
  const Command& command = CommandNamed(first);
  const Arguments arguments = ParseOptions(command, {words.begin() + 1, words.end()});
  if (arguments.Has("help")) {
    Print(CommandHelp(command));
    return 0;
  }
  RequireRecentSqlite();
  if (command.run) return command.run(arguments);
  command.answer(arguments, Print);
  return 0;
}

}  // namespace

int RunProgram(const std::vector<std::string>& words) {
  try {
    return Dispatch(words);
  } catch (const UsageError& failure) {
    Log(failure.what());
    return 2;
  } catch (const StorageError& failure) {
    Log(fmt::format("{}: `headroom check` examines the database", failure.what()));
  } catch (const std::exception& failure) {
    Log(failure.what());
  }
  return 1;
}

}  // namespace headroom
