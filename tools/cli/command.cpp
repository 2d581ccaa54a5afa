#include "tools/cli/command.h"

namespace headroom {

Options Concatenate(std::initializer_list<Options> groups) {
  Options all;
  for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> commands{
      RecordCommand(), RunCommand(),         WatchCommand(),   StatusCommand(),
      NodeCommand(),   AllocationsCommand(), HistoryCommand(), EventsCommand(),
      WhyCommand(),    ProcessesCommand(),   AlertsCommand(),  ReportCommand(),
      AdviseCommand(), EfficiencyCommand(),  CompareCommand(), ImportCommand(),
      ExportCommand(), SqlCommand(),         TopCommand(),     ServeCommand(),
      PushCommand(),   BackupCommand(),      PruneCommand(),   CheckCommand()};
  return commands;
}

}  // namespace headroom
