#include "tools/reports/processes.h"

#include <fmt/core.h>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

Json ProcessRowJson(const Container& container, const StoredProcessList& list,
                    const ProcessGroup& group) {
  Json row{{"time", TimeJson(list.unix_ms)}, {"unix_ms", list.unix_ms}};
  row.update(IdentityJson(container));
  row.update(ProcessGroupJson(group));
  row["interval_s"] = NumberJson(ToSeconds(list.interval_ms));
  return row;
}

std::string ProcessesText(const Plan& plan, const std::vector<RunProcesses>& runs,
                          const Style& style) {
  std::vector<std::string> sections;
  for (const auto& [container, state, list] : runs) {
    if (!list) continue;
    const std::string heading = fmt::format("{} on {}{}", container.identity.name, container.node,
                                            state == RunState::kExited ? ", which has ended" : "");
    const std::string note =
        fmt::format("Listed at {}. MEMORY is {}, and CPU the mean in cores over the {} before.",
                    FormatLocal(list->unix_ms, "%F %T %Z"),
                    container.identity.memory_basis == "pss" ? "PSS" : "RSS",
                    FormatDuration(list->interval_ms));
    sections.push_back(
        fmt::format("{}\n{}{}\n", Paint(Printable(heading), Tone::kHeading, style),
                    RenderTable(ProcessTableOf(*list), style),
                    Paint(Join(Wrap(note, style.width), "\n"), Tone::kQuiet, style)));
  }
  return OmissionsHeading(plan.omissions, style) + Join(sections, "\n");
}

}  // namespace

std::string DescribeProcessGroup(const ProcessGroup& group) {
  return fmt::format("{} ({}pid {})", group.name,
                     group.count > 1 ? fmt::format("{} processes, the largest ", group.count) : "",
                     group.pid.value_or(0));
}

Json ProcessGroupJson(const ProcessGroup& group) {
  return {{"process", group.is_rest() ? Json() : Json(group.name)},
          {"pid", NumberJson(group.pid)},
          {"count", group.count},
          {"memory_bytes", NumberJson(group.memory_bytes)},
          {"cpu_cores", NumberJson(group.cpu_cores)}};
}

Json ProcessGroupsJson(const ProcessList& list) {
  Json rows = Json::array();
  for (const ProcessGroup& group : list.groups) rows.push_back(ProcessGroupJson(group));
  return rows;
}

Table ProcessTableOf(const ProcessList& list) {
  Table table{{{"PROCESS", Column::Kind::kName}, {"PID"}, {"COUNT"}, {"MEMORY"}, {"CPU"}}};
  for (const ProcessGroup& group : list.groups) {
    table.rows.push_back({group.is_rest() ? Cell("(the rest)", Tone::kQuiet) : Cell(group.name),
                          group.pid ? std::to_string(*group.pid) : "", std::to_string(group.count),
                          FormatValue(group.memory_bytes, Unit::kBytes),
                          FormatValue(group.cpu_cores, Unit::kCores)});
  }
  return table;
}

std::string RenderProcesses(const Plan& plan, const std::vector<RunProcesses>& runs,
                            const Output& output) {
  if (output.format == Format::kTable) return ProcessesText(plan, runs, output.style);
  Json document = WindowJson(plan);
  Json& rows = document["processes"] = Json::array();
  for (const auto& run : runs) {
    if (!run.list) continue;
    const StoredProcessList& list = *run.list;
    for (const ProcessGroup& group : list.groups)
      rows.push_back(ProcessRowJson(run.container, list, group));
  }
  return RenderData(document, "processes", ProcessRowJson({}, {}, {}), output.format);
}

}  // namespace headroom
