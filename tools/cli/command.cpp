#include "tools/cli/command.h"

namespace headroom {

Options Concatenate(std::initializer_list<Options> groups) {
  Options all;
  for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> all;
    const auto add = [&](std::string_view job, std::initializer_list<Command (*)()> makers) {
      for (const auto make : makers) all.emplace_back(make()).job = job;
    };
    add("Record", {RecordCommand, RunCommand, WatchCommand});
    add("See what is going on",
        {StatusCommand, TopCommand, ServeCommand, AlertsCommand, NodeCommand});
    add("Work through an incident",
        {WhyCommand, EventsCommand, HistoryCommand, ProcessesCommand, SqlCommand});
    add("Plan capacity",
        {AdviseCommand, ReportCommand, EfficiencyCommand, CompareCommand, AllocationsCommand});
    add("Move data", {ImportCommand, ExportCommand, PushCommand});
    add("Look after the file", {CheckCommand, BackupCommand, PruneCommand, MigrateCommand});
    return all;
  }();
  return commands;
}

}  // namespace headroom
