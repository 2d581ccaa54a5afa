#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/arguments.h"

namespace headroom {

struct Option {
  std::string name;        // Without the dashes.
  std::string value_name;  // Empty for a switch.
  std::string help;
  bool repeatable = false;
  char letter = 0;  // Its short form, if it has one.
};
using Options = std::vector<Option>;
Options Concatenate(std::initializer_list<Options> groups);

struct Example {
  std::string_view arguments;  // What follows the command's name.
  std::string_view effect;
  bool is_in_program_help = false;  // `headroom --help` shows it too.
};
inline constexpr bool kInProgramHelp = true;

struct Command {
  std::string name;
  std::string operands;  // As shown in the usage line; empty if it takes none.
  std::string summary;
  std::vector<Example> examples;
  Options options;  // --config and --help are added to these.
  // Returns the exit status. Throws UsageError or Error.
  std::function<int(const Arguments&)> run;
  // Writes the output of a command that HTTP serves too. Without `run`, that is all it does.
  std::function<void(const Arguments&, const std::function<void(std::string_view)>& sink)> answer;
  std::string_view job;  // Its heading in the help page. AllCommands sets it.
};

// In the order of the help page.
const std::vector<Command>& AllCommands();

// Each command has a file of its own, which defines its function.
Command RecordCommand();
Command RunCommand();
Command WatchCommand();
Command StatusCommand();
Command NodeCommand();
Command HistoryCommand();
Command EventsCommand();
Command AllocationsCommand();
Command WhyCommand();
Command ProcessesCommand();
Command AlertsCommand();
Command ReportCommand();
Command AdviseCommand();
Command EfficiencyCommand();
Command CompareCommand();
Command TopCommand();
Command ImportCommand();
Command ExportCommand();
Command SqlCommand();
Command ServeCommand();
Command PushCommand();
Command BackupCommand();
Command PruneCommand();
Command MigrateCommand();
Command CheckCommand();

}  // namespace headroom
