#pragma once

#include <functional>
#include <initializer_list>
#include <string>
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

struct Command {
  std::string name;
  std::string operands;  // As shown in the usage line; empty if it takes none.
  std::string summary;
  Options options;  // --config and --help are added to these.
  // Returns the exit status. Throws UsageError or Error.
  std::function<int(const Arguments&)> run;
  // Writes the output of a command that HTTP serves too. Without `run`, that is all it does.
  std::function<void(const Arguments&, const std::function<void(std::string_view)>& sink)> answer;
};

struct CommandGroup {
  std::string job;
  std::vector<Command> commands;
};

// Both are in the order of the help page.
const std::vector<CommandGroup>& CommandGroups();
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
