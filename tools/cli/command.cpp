#include "tools/cli/command.h"

namespace headroom {

Options Concatenate(std::initializer_list<Options> groups) {
  Options all;
  for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

const std::vector<CommandGroup>& CommandGroups() {
  static const std::vector<CommandGroup> groups{
      {"Record", {RecordCommand(), RunCommand(), WatchCommand()}},
      {"See what is going on",
       {StatusCommand(), TopCommand(), ServeCommand(), AlertsCommand(), NodeCommand()}},
      {"Work through an incident",
       {WhyCommand(), EventsCommand(), HistoryCommand(), ProcessesCommand(), SqlCommand()}},
      {"Plan capacity",
       {AdviseCommand(), ReportCommand(), EfficiencyCommand(), CompareCommand(),
        AllocationsCommand()}},
      {"Move data", {ImportCommand(), ExportCommand(), PushCommand()}},
      {"Look after the file", {CheckCommand(), BackupCommand(), PruneCommand(), MigrateCommand()}}};
  return groups;
}

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> all;
    for (const CommandGroup& group : CommandGroups())
      all.insert(all.end(), group.commands.begin(), group.commands.end());
    return all;
  }();
  return commands;
}

}  // namespace headroom
