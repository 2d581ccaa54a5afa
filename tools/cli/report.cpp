#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "recorder/ingest/prometheus/request.h"
#include "recorder/os/log.h"
#include "recorder/os/partial_file.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/cli/engine_answer.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/capacity.h"

namespace headroom {
namespace {

constexpr int64_t kReportWindowMs = 30 * kDayMs;

std::string ReportFormatOf(const Arguments& arguments) {
  if (arguments.Has("format")) {
    return arguments.Choice("format", {"table", "markdown", "json", "csv", "html"});
  }
  static const std::map<std::string, std::string> by_ending{
      {".html", "html"},         {".htm", "html"},  {".md", "markdown"},
      {".markdown", "markdown"}, {".json", "json"}, {".csv", "csv"}};
  const std::filesystem::path file = arguments.Text("output").value_or("");
  const auto format = by_ending.find(ToLower(file.extension().string()));
  return format == by_ending.end() ? "table" : format->second;
}

// Its journals count as a part of a database, and are not there at all times.
bool IsPartOfDatabase(const std::filesystem::path& path) {
  std::error_code ignored;
  std::string file = std::filesystem::weakly_canonical(path, ignored);
  for (const std::string_view ending : {"-wal", "-shm", "-journal", ".lock"}) {
    if (file.ends_with(ending)) file.resize(file.size() - ending.size());
  }
  // Reading a pipe or a terminal would block.
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

void SaveReport(const std::string& file, const std::string& text) {
  ReplaceFile(file, text);
  Log(fmt::format("wrote {} ({})", file, FormatBytes(static_cast<double>(text.size()))));
}

std::string RenderReportAs(const CapacityReport& report, const std::string& format,
                           const Style& style) {
  if (format == "json") return RenderCapacityData(report, Format::kJson);
  if (format == "csv") return RenderCapacityData(report, Format::kCsv);
  const Document document = CapacityDocument(report);
  if (format == "html") return RenderHtml(document);
  return format == "markdown" ? RenderMarkdown(document) : RenderForTerminal(document, style);
}

bool IsForTerminal(const Arguments& arguments) {
  return !arguments.Has("output") || arguments.File("output") == "-";
}

CapacityRequest CapacityRequestOf(const Arguments& arguments) {
  return {.by = arguments.Text("by").value_or(""),
          .policy = AdvicePolicyOf(arguments),
          .node_size = {arguments.SizeBytes("node-memory", kMiB), arguments.Cores("node-vcores")},
          .prices = PricesOf(arguments),
          .plots = ReportFormatOf(arguments) == "html"};
}

std::string AnswerReport(const Arguments& arguments) {
  const std::string format = ReportFormatOf(arguments);
  const CapacityRequest request = CapacityRequestOf(arguments);
  const Selection selection = SelectionOf(arguments);
  CapacityReport report;
  WithFleet(arguments, kReportWindowMs, [&](Fleet& fleet, const Window& window) {
    report = QueryCapacity(fleet, window, selection, request);
  });
  // With no --format to check, the default output carries the terminal's style.
  return RenderReportAs(report, format, IsForTerminal(arguments) ? OutputOf({}).style : Style{});
}

int RunReport(const Arguments& arguments) {
  const std::string file = arguments.File("output");
  if (!std::ranges::all_of(arguments.operands, IsServerUrl)) {
    throw UsageError(
        fmt::format("report takes only options and a URL, not '{}': see `headroom report --help`",
                    *std::ranges::find_if_not(arguments.operands, IsServerUrl)));
  }
  if (!IsForTerminal(arguments) && IsPartOfDatabase(file)) {
    throw Error(
        fmt::format("{} belongs to a database: give -o another name, such as report.html", file));
  }
  // A wrong flag must not wait for the engine.
  std::ignore = std::pair(CapacityRequestOf(arguments), SelectionOf(arguments));
  WithEngineOrFiles(arguments, kReportWindowMs, [&](const Arguments& on_files) {
    IsForTerminal(arguments) ? Print(AnswerReport(on_files))
                             : SaveReport(file, AnswerReport(on_files));
  });
  return 0;
}

}  // namespace

Command ReportCommand() {
  return {
      "report",
      kOnlyUrlOperand,
      "The capacity report: waste, risk, peaks, and when the machines run out",
      {{"-o capacity.html", "one page to pass on"}},
      Concatenate(
          {QueryOptions("30d"),
           PriceOptions(),
           {{"by", "KEY", "Also group by node, partition, runtime or a label such as namespace"},
            {"node-memory", "SIZE",
             "The node to pack into (default: the largest), and the size of imported nodes"},
            {"node-vcores", "CPUS", "The same for its CPUs"},
            PolicyOption(),
            FormatOption(", markdown, html"),
            {"output", "FILE", "Write it here; .html, .md, .json or .csv sets the format", false,
             'o'}},
           EngineOptions()}),
      RunReport,
      [](const Arguments& arguments, const Sink& sink) { sink(AnswerReport(arguments)); }};
}

}  // namespace headroom
