#include "tools/cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "schema/model/text.h"
#include "tools/cli/parse_options.h"

namespace headroom {
namespace {

struct Example {
  std::string_view line;  // What follows "headroom".
  std::string_view effect;
  bool opens_program_help = false;
};

constexpr auto kExamples = std::to_array<Example>({
    {"record", "record this machine, until stopped", true},
    {"record --db lab.db --interval 1s --duration 10m", "a short, close look"},
    {"status", "each container's use against its limits", true},
    {"status 'shop/*' --window 1d --format json", "some containers, for a script"},
    {"why api", "why the container `api` died", true},
    {"advise --format kubectl", "right-sized limits, ready to apply", true},
    {"advise http://prometheus:9090", "from a fleet's Prometheus"},
    {"run --memory 2Gi -- make -j8", "record one command, without root", true},
    {"watch --pid 4242 --name import", "record a job that already runs"},
    {"top", "the left arrow steps back in time"},
    {"serve", "then open http://127.0.0.1:9738"},
    {"alerts", "what is firing now"},
    {"alerts --window 30d", "what would have fired last month"},
    {"node --window 1d", "the machine over the last day"},
    {"events --window 1d", "starts, exits, kills and resizes"},
    {"history api --window 6h", "its use, step by step"},
    {"processes api --at 03:12", "what ran in it at that time"},
    {"sql 'select name, max(memory_bytes) from all_samples group by 1'", "peaks"},
    {"report -o capacity.html", "one page to pass on"},
    {"efficiency --by user --window 7d", "last week's jobs, by user"},
    {"compare api", "its latest release against the one before"},
    {"allocations", "what is free now"},
    {"allocations --window 30d --by namespace", "a month's chargeback"},
    {"import usage.csv --db usage.db", "a table of your own"},
    {"import --from headroom a.db b.db --db fleet.db", "merge two nodes' files"},
    {"export api --window 1h", "its samples, as CSV"},
    {"push --url http://prometheus:9090/api/v1/write", "send, and keep sending"},
    {"check", "start here when a figure is missing"},
    {"backup copy.db", "safe while the recorder runs"},
    {"prune --dry-run", "what retention would delete now"},
    {"migrate --db past.db", "so that an older sqlite3 can read it"},
});

template <typename Predicate>
std::string ExampleListing(const Predicate& is_shown) {
  size_t width = 0;
  for (const Example& example : kExamples) {
    if (is_shown(example)) width = std::max(width, example.line.size());
  }
  std::string text = "Examples:\n";
  for (const Example& example : kExamples) {
    if (is_shown(example))
      text += fmt::format("  $ headroom {:{}}  # {}\n", example.line, width, example.effect);
  }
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
      ExampleListing([](const Example& example) { return example.opens_program_help; }));
  for (const CommandGroup& group : CommandGroups()) {
    text += fmt::format("\n{}:\n", group.job);
    for (const Command& command : group.commands)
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
      command.summary, ExampleListing([&](const Example& example) {
        return example.line.substr(0, example.line.find(' ')) == command.name;
      }));
  for (const Option& option : options) {
    text += HelpEntry(TermOf(option), width,
                      option.help + (option.repeatable ? "; repeatable" : "") +
                          (option.letter == 0 ? "" : fmt::format(" (or -{})", option.letter)));
  }
  return text;
}

}  // namespace headroom
