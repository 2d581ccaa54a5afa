#include "tools/cli/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/log.h"
#include "schema/db/connection.h"
#include "schema/model/text.h"
#include "tools/cli/parse_options.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

std::string HelpListing(const std::vector<std::pair<std::string, std::string>>& entries) {
  constexpr size_t kHelpWidth = 100;
  size_t width = 0;
  for (const auto& [term, help] : entries) width = std::max(width, term.size());
  std::string text;
  for (const auto& [term, help] : entries) {
    text +=
        fmt::format("  {:{}}  {}\n", term, width,
                    Join(Wrap(help, kHelpWidth - width - 4), "\n" + std::string(width + 4, ' ')));
  }
  return text;
}

std::string Overview() {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const Command& command : AllCommands()) entries.emplace_back(command.name, command.summary);
  return fmt::format(
      "headroom records what each container was allowed and what it used, into one SQLite file.\n\n"
      "Usage: headroom COMMAND [OPTION...]\n\nCommands:\n{}\n"
      "`headroom COMMAND --help` lists a command's options; `headroom --version` gives the "
      "version.\n",
      HelpListing(entries));
}

std::string HelpFor(const Command& command) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const Option& option : OptionsOf(command)) {
    entries.emplace_back(Trim(fmt::format("--{} {}", option.name, option.value_name)),
                         option.help + (option.repeatable ? "; repeatable" : "") +
                             (option.letter == 0 ? "" : fmt::format(" (or -{})", option.letter)));
  }
  return fmt::format(
      "{}\n\n{}.\n\nOptions:\n{}",
      Trim(fmt::format("Usage: headroom {} [OPTION...] {}", command.name, command.operands)),
      command.summary, HelpListing(entries));
}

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
    fmt::print(stderr, "{}", Overview());
    return 2;
  }
  const std::string& first = words.front();
  if (first == "--version") {
    Print(fmt::format("headroom {}\n", HEADROOM_VERSION));
    return 0;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    Print(words.size() > 1 ? HelpFor(CommandNamed(words[1])) : Overview());
    return 0;
  }
  const Command& command = CommandNamed(first);
  const Arguments arguments = ParseOptions(command, {words.begin() + 1, words.end()});
  if (!arguments.Has("help") && command.run) return command.run(arguments);
  arguments.Has("help") ? Print(HelpFor(command)) : command.answer(arguments, Print);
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
