#include "tools/reports/node.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

Json NodeRowJson(const NodeStatus& status) {
  Json row{{"node", status.node}};
  row.update(ToJson(status.capacity.Fields()));
  for (const Metric metric :
       {Metric::kAllocatedMemory, Metric::kAllocatedVcores, Metric::kAllocatedContainers}) {
    row[std::string(Info(metric).name)] = NumberJson(status.usage.last.Get(metric));
  }
  row["samples"] = status.usage.summary.samples;
  row["coverage"] = NumberJson(status.coverage);
  AddUsageJson(row, Subject::kNode, status.usage);
  return row;
}

std::string FleetTable(const Nodes& nodes, const Style& style) {
  Table table{{{"NODE", Column::Kind::kName},
               {"CPU"},
               {"P95"},
               {"CPUS"},
               {"ALLOCATED"},
               {"MEMORY"},
               {"MAX"},
               {"TOTAL"},
               {"ALLOCATED"},
               {"CONTAINERS"},
               {"SAMPLED"}}};
  for (const NodeStatus& each : nodes.nodes) {
    const Statistics cpu = each.usage.Of(Metric::kCpu);
    const Statistics memory = each.usage.Of(Metric::kMemory);
    const auto last = [&](Metric metric) {
      return FormatValue(each.usage.last.Get(metric), Info(metric).unit);
    };
    table.rows.push_back(
        {each.node, FormatValue(cpu.mean, Unit::kCores), FormatValue(cpu.p95, Unit::kCores),
         FormatValue(each.capacity.total_cpu_cores, Unit::kCores), last(Metric::kAllocatedVcores),
         last(Metric::kMemory), FormatValue(memory.max, Unit::kBytes),
         FormatValue(each.capacity.total_memory_bytes, Unit::kBytes),
         last(Metric::kAllocatedMemory), last(Metric::kAllocatedContainers),
         Cell(FormatValue(each.coverage, Unit::kRatio),
              each.coverage < 0.9 ? Tone::kWarning : Tone::kPlain)});
  }
  return RenderTable(table, style);
}

std::string NodeDetail(const NodeStatus& status, const Style& style) {
  using enum Metric;
  const Capacity& capacity = status.capacity;
  const std::string cpus = FormatValue(capacity.total_cpu_cores, Unit::kCores);
  const std::string memory = FormatValue(capacity.total_memory_bytes, Unit::kBytes);
  struct Line {
    std::string_view label;
    Metric metric;
    std::string out_of;
  };
  const std::vector<Line> lines{
      {"CPU busy, cores", kCpu, cpus},
      {"  by containers", kContainersCpu},
      {"  unattributed", kUnattributedCpu},
      {"CPU stolen", kCpuSteal},
      {"Memory used", kMemory, memory},
      {"  by containers", kContainersMemory},
      {"Swap used", kSwap},
      {"Allocated vcores", kAllocatedVcores, FormatValue(capacity.total_vcores, Unit::kCores)},
      {"Allocated memory", kAllocatedMemory,
       FormatValue(capacity.allocatable_memory_bytes, Unit::kBytes)},
      {"Containers", kAllocatedContainers},
      {"Disk read", kDiskRead},
      {"Disk written", kDiskWrite},
      {"Network received", kNetRx},
      {"Network sent", kNetTx},
      {"CPU pressure", kCpuPressure},
      {"Memory pressure", kMemoryPressure},
      {"I/O pressure", kIoPressure}};
  Table table{{{status.node, Column::Kind::kName}, {"LAST"}, {"MEAN"}, {"MAX"}, {"OUT OF"}}};
  table.columns.front().heading = Printable(status.node);
  for (const Line& line : lines) {
    const Statistics statistics = status.usage.Of(line.metric);
    const Unit unit = Info(line.metric).unit;
    table.rows.push_back({Cell(line.label), FormatValue(statistics.last, unit),
                          FormatValue(statistics.mean, unit), FormatValue(statistics.max, unit),
                          line.out_of});
  }
  const double kills = status.usage.summary.Total(kOomKills).value_or(0);
  const std::string killed =
      fmt::format("The kernel counted {} of processes; `headroom events` has each death.",
                  Counted(kills, "OOM kill"));
  return RenderTable(table, style) + (kills > 0 ? Paint(killed, Tone::kAlarm, style) + "\n" : "") +
         Paint(fmt::format("{} of the window was sampled.",
                           FormatValue(status.coverage, Unit::kRatio)),
               Tone::kQuiet, style) +
         "\n";
}

}  // namespace

std::string RenderNodes(const Nodes& nodes, const Output& output) {
  if (output.format == Format::kTable) {
    return WindowHeading(nodes.plan, output.style) +
           (nodes.nodes.size() == 1 ? NodeDetail(nodes.nodes.front(), output.style)
                                    : FleetTable(nodes, output.style));
  }
  Json document = WindowJson(nodes.plan);
  Json& rows = document["nodes"] = Json::array();
  for (const NodeStatus& each : nodes.nodes) rows.push_back(NodeRowJson(each));
  return RenderData(document, "nodes", NodeRowJson({}), output.format);
}

}  // namespace headroom
