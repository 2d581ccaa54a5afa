#include "recorder/ingest/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "recorder/ingest/table/columns.h"
#include "recorder/os/log.h"
#include "schema/model/text.h"
#include "tools/cli/fetch_options.h"
#include "tools/cli/progress_line.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

std::optional<Zone> ImportZoneOf(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.Text("zone");
  if (!text) return std::nullopt;
  if (ToLower(*text) == "utc") return Zone{};
  if (std::tm offset{}; text->find_first_of("+-") == 0) {
    // strptime wants two digits for the hour.
    const std::string padded = std::min(text->size(), text->find(':')) % 2 == 0
                                   ? text->substr(0, 1) + "0" + text->substr(1)
                                   : *text;
    const char* rest = strptime(padded.c_str(), "%z", &offset);
    if (rest != nullptr && *rest == 0 && std::abs(offset.tm_gmtoff) <= 14L * 3600) {
      return Zone{.offset_ms = offset.tm_gmtoff * kSecondMs};
    }
  }
  if (*text != "local") {
    // The C library takes a name that it does not know for UTC.
    if (!std::filesystem::is_regular_file("/usr/share/zoneinfo/" + *text)) {
      arguments.Reject("zone", "UTC, local, an offset such as +01:00, or a name in tzdata");
    }
    setenv("TZ", text->c_str(), 1);
  }
  tzset();
  return Zone{.local = true};
}

ImportOptions ImportOptionsOf(const Arguments& arguments) {
  ImportOptions options{.zone = ImportZoneOf(arguments),
                        .interval_ms = arguments.DurationMs("interval"),
                        .name = ValidUtf8(arguments.Text("name").value_or(""))};
  if (options.interval_ms > kLongestIntervalMs) arguments.Reject("interval", "at most 31d");
  if (const std::string node = arguments.Text("node-name").value_or(""); !node.empty()) {
    options.node = ValidUtf8(node);
  }
  for (const std::string& text : arguments.All("column")) {
    options.columns.push_back(ParseColumnMapping(text));
  }
  if (arguments.Has("date-order")) {
    const std::vector<std::string> orders{"dmy", "mdy", "ymd"};  // As in the enum.
    options.date_order = static_cast<DateOrder>(
        std::ranges::find(orders, arguments.Choice("date-order", orders)) - orders.begin());
  }
  if (arguments.Has("decimal")) {
    options.decimal_mark = arguments.Choice("decimal", {"point", "comma"}) == "point" ? '.' : ',';
  }
  if (arguments.Has("sizes")) {
    options.size_prefixes = arguments.Choice("sizes", {"decimal", "binary"}) == "decimal"
                                ? SizePrefixes::kSi
                                : SizePrefixes::kBinary;
  }
  options.node_memory_bytes = arguments.SizeBytes("node-memory");
  return options;
}

void RefuseImportFlags(const Arguments& arguments, const std::vector<std::string>& flags,
                       const std::string& source) {
  for (const std::string& flag : flags) {
    if (!arguments.Has(flag)) continue;
    throw UsageError(fmt::format("--{} does not apply to {}: leave it out", flag, source));
  }
}

const ImportFormat& ImportFormatOf(const Arguments& arguments) {
  std::vector<std::string> names;
  for (const ImportFormat& each : ImportFormats()) names.push_back(each.name);
  const bool is_engine =
      !arguments.Has("from") && std::ranges::any_of(arguments.operands, IsServerUrl);
  return *std::ranges::find(ImportFormats(),
                            is_engine ? "prometheus" : arguments.Choice("from", names),
                            &ImportFormat::name);
}

ImportRequest ImportRequestOf(const ImportFormat& format, const Arguments& arguments) {
  const ImportOptions options = ImportOptionsOf(arguments);
  const auto takes = [&](const std::string& flag) {
    return std::ranges::count(format.flags, flag) > 0;
  };
  const bool from_server = std::ranges::any_of(arguments.operands, IsServerUrl);
  if (from_server && !takes("since")) {
    throw UsageError("only --from prometheus reads a URL: give that, or download the file first");
  }
  for (const Option& option : from_server ? Options{} : FetchOptions()) {
    RefuseImportFlags(arguments, {option.name}, "files");
  }
  for (const ImportFormat& other : ImportFormats()) {
    std::vector<std::string> flags = other.flags;
    std::erase_if(flags, takes);
    RefuseImportFlags(arguments, flags, "--from " + format.name);
  }
  return {arguments.File("db"), arguments.operands, options,
          from_server ? FetchRequestOf(arguments) : FetchRequest{}};
}

std::string ImportClosingLine(const ImportResult& result) {
  const auto counted = [](int64_t count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  std::string line = "imported " + counted(result.rows_added, "row");
  if (result.rollups_added > 0) line += " and " + counted(result.rollups_added, "rollup");
  if (result.containers > 0) line += " of " + counted(result.containers, "container");
  if (result.times) {
    line +=
        fmt::format(", {} to {}", FormatUtc(result.times->from_ms), FormatUtc(result.times->to_ms));
  }
  if (result.rows_held > 0) line += fmt::format("; {} already there", result.rows_held);
  if (result.rows_repeated > 0) line += fmt::format("; {} repeated", result.rows_repeated);
  return line;
}

int RunImport(const Arguments& arguments) {
  const ImportFormat& format = ImportFormatOf(arguments);
  if (arguments.Text("db").value_or("").empty()) {
    throw UsageError("import needs --db FILE, since imported data cannot join a recording");
  }
  if (arguments.operands.empty())
    throw UsageError("name a file or folder to import, or - for stdin");
  ImportRequest request = ImportRequestOf(format, arguments);
  ImportResult result;
  {
    ProgressLine line;
    request.progress = std::bind_front(&ProgressLine::Show, &line);
    result = Import(format, request);
  }
  for (const std::string& note : result.notes) Log(note);
  Log(ImportClosingLine(result));
  return 0;
}

}  // namespace

Command ImportCommand() {
  return {
      "import",
      "FILE...",
      "Load CSV, docker stats, sacct or Prometheus data, or merge files",
      {{"usage.csv --db usage.db", "a table of your own"},
       {"--from headroom a.db b.db --db fleet.db", "merge two nodes' files"}},
      Concatenate(
          {{{"db", "FILE", "The database to create or add to (required); not a recording"},
            {"from", "FORMAT",
             "csv (default; JSON lines too), docker-stats, sacct, gwa, prometheus (saved "
             "replies; the default for an engine's URL) or headroom. A FILE may be a folder, or - "
             "for stdin. Limits: 1Mi a line, 64Gi a file"},
            {"column", "NAME=HEADER[*FACTOR]",
             "Read one of export's columns, or label.KEY, from the column with this header", true},
            {"name", "NAME", "The container of rows that name none"},
            {"node-name", "NAME", "The node of rows that name none (default: imported)"},
            {"node-memory", "SIZE",
             "The host's memory, which docker stats shows where there is no limit (default: "
             "guessed)"},
            {"interval", "DURATION",
             "The time that a row without interval_s covers (default: that since the row before)"},
            {"date-order", "ORDER", "dmy, mdy or ymd, for dates such as 01/02/2026"},
            {"decimal", "MARK", "point or comma, for numbers such as 1,234"},
            {"sizes", "BASE", "binary (default) or decimal: whether 1G in a CSV is 2^30 or 10^9"},
            {"zone", "ZONE",
             "Of times without one: UTC (default), local (sacct's default), +01:00 or "
             "Europe/Berlin"}},
           FetchOptions(),
           EngineAccessOptions()}),
      RunImport};
}

}  // namespace headroom
