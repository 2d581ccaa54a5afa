#include "tools/cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "schema/model/text.h"
#include "tools/cli/parse_options.h"

namespace headroom {
namespace {

std::string ExampleListing(std::span<const Command> commands, bool is_program_help) {
  std::vector<std::pair<std::string, std::string_view>> lines;
  size_t width = 0;
  for (const Command& command : commands) {
    for (const Example& example : command.examples) {
      if (is_program_help && !example.is_in_program_help) continue;
      lines.emplace_back(Trim(fmt::format("{} {}", command.name, example.arguments)),
                         example.effect);
      width = std::max(width, lines.back().first.size());
    }
  }
  std::string text = "Examples:\n";
  for (const auto& [line, effect] : lines)
    text += fmt::format("  $ headroom {:{}}  # {}\n", line, width, effect);
  return text;
}

std::string HelpEntry(std::string_view term, size_t term_width, const std::string& help) {
  constexpr size_t kHelpWidth = 100;
  const size_t indent = term_width + 4;
  return fmt::format("  {:{}}  {}\n", term, term_width,
                     Join(Wrap(help, kHelpWidth - indent), "\n" + std::string(indent, ' ')));
}

std::string TermOf(const Option& option) {
  return std::string(Trim(fmt::format("--{} {}", option.name, option.value_name)));
}

}  // namespace

std::string ProgramHelp() {
  size_t width = 0;
  for (const Command& command : AllCommands()) width = std::max(width, command.name.size());
  std::string text = fmt::format(
      "headroom records what each container was allowed and what it used, into one SQLite file.\n\n"
      "{}\nUsage: headroom COMMAND [OPTION...]\n",
      ExampleListing(AllCommands(), kInProgramHelp));
  std::string_view job;
  for (const Command& command : AllCommands()) {
    if (std::exchange(job, command.job) != command.job) text += fmt::format("\n{}:\n", job);
    text += HelpEntry(command.name, width, command.summary);
  }
  return text +
         "\n`headroom COMMAND --help` lists a command's options; `headroom --version` gives the "
         "version.\n";
}

std::string CommandHelp(const Command& command) {
  const Options options = OptionsOf(command);
  size_t width = 0;
  for (const Option& option : options) width = std::max(width, TermOf(option).size());
  std::string text = fmt::format(
      "{}\n\n{}.\n\n{}\nOptions:\n",
      Trim(fmt::format("Usage: headroom {} [OPTION...] {}", command.name, command.operands)),
      command.summary, ExampleListing({&command, 1}, false));
  for (const Option& option : options) {
    text += HelpEntry(TermOf(option), width,
                      option.help + (option.repeatable ? "; repeatable" : "") +
                          (option.letter == 0 ? "" : fmt::format(" (or -{})", option.letter)));
  }
  return text;
}

}  // namespace headroom
