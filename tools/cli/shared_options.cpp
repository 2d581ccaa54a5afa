#include "tools/cli/shared_options.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/sources/node_reader.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSystemDatabase = "/var/lib/headroom/headroom.db";

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// One file for each host, since homes are often shared over NFS.
fs::path UserDatabase() {
  return UserFolder("XDG_STATE_HOME", ".local/state") / (ReadHostName(Directory("/")) + ".db");
}

fs::path ChooseDatabase(const Arguments& arguments, int needed_access) {
  if (arguments.Has("db")) return arguments.File("db");
  if (!Environment("HEADROOM_DB").empty()) return Environment("HEADROOM_DB");
  return geteuid() == 0 || access(kSystemDatabase, needed_access) == 0 ? kSystemDatabase
                                                                       : UserDatabase();
}

Style TerminalStyle() {
  Style style;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return style;
  if (size.ws_col > 0) style.width = std::clamp<size_t>(size.ws_col, 60, 160);
  style.colour = Environment("NO_COLOR").empty() && Environment("TERM") != "dumb";
  return style;
}

}  // namespace

fs::path UserFolder(const char* variable, const char* below_home) {
  fs::path folder = Environment(variable);
  if (!folder.is_absolute()) {
    if (Environment("HOME").empty()) {
      throw UsageError(fmt::format("HOME is not set: set it or {}, or give --db FILE", variable));
    }
    folder = fs::path(Environment("HOME")) / below_home;
  }
  return folder / "headroom";
}

bool IsAskedFor(const Arguments& arguments, const Options& group) {
  if (arguments.Has(group.front().name)) return true;
  for (const Option& option : group) {
    if (!arguments.Has(option.name)) continue;
    Log(fmt::format("--{} does nothing without --{}", option.name, group.front().name));
  }
  return false;
}

Option DatabaseOption() {
  return {"db", "FILE",
          "The database (default: $HEADROOM_DB, else /var/lib/headroom/headroom.db if you can use "
          "it, else one under ~/.local/state/headroom)"};
}

fs::path DatabaseOf(const Arguments& arguments) { return ChooseDatabase(arguments, R_OK); }

fs::path DatabaseToRecord(const Arguments& arguments) {
  fs::path database = ChooseDatabase(arguments, R_OK | W_OK);
  std::error_code reported_on_opening;
  if (!arguments.Has("db")) fs::create_directories(database.parent_path(), reported_on_opening);
  return database;
}

Option DatabasesOption() {
  return {"db", "FILE", DatabaseOption().help + ", or a folder of them", true};
}

std::vector<fs::path> DatabasesOf(const Arguments& arguments) {
  const std::vector<std::string> given = arguments.All("db");
  if (given.size() > 1) return {given.begin(), given.end()};
  return {DatabaseOf(arguments)};
}

Option FormatOption(const std::string& more_formats) {
  return {"format", "FORMAT", "table (default), json, csv" + more_formats};
}

Output OutputOf(const Arguments& arguments, const std::vector<std::string>& more_formats) {
  static const std::map<std::string, Format> formats{{"table", Format::kTable},
                                                     {"json", Format::kJson},
                                                     {"csv", Format::kCsv},
                                                     {"yarn", Format::kYarn}};
  std::vector<std::string> choices{"table", "json", "csv"};
  choices.insert(choices.end(), more_formats.begin(), more_formats.end());
  return {formats.at(arguments.Choice("format", choices)), TerminalStyle()};
}

Option AtOption(const std::string& meaning) {
  return {"at", "TIME",
          meaning +
              " (default: the newest sample). ISO 8601, 03:12, Unix seconds, or 2h for "
              "two hours ago; local time unless it has a zone"};
}

Option FilterOption() {
  return {"filter", "KEY=VALUE",
          "Only this node, partition, runtime, workload or label; the value may be a glob", true};
}

Options QueryOptions(const std::string& default_window) {
  return {DatabasesOption(),
          {"window", "DURATION", fmt::format("Length of the window (default {})", default_window)},
          AtOption("End of the window"),
          {"since", "TIME", "Start of the window, in place of --window"},
          {"until", "TIME", "The same as --at"},
          FilterOption()};
}

Selection SelectionOf(const Arguments& arguments) {
  return {arguments.operands, arguments.Pairs("filter")};
}

WindowRequest WindowRequestOf(const Arguments& arguments, int64_t default_window_ms,
                              int64_t now_ms) {
  if (arguments.Has("at") && arguments.Has("until")) {
    throw UsageError("--at and --until both end the window: give one of them");
  }
  if (arguments.Has("window") && arguments.Has("since")) {
    throw UsageError("--window and --since both start the window: give one of them");
  }
  const WindowRequest request{arguments.TimeMs("since", now_ms),
                              arguments.TimeMs(arguments.Has("at") ? "at" : "until", now_ms),
                              arguments.DurationMs("window").value_or(default_window_ms)};
  if (request.since_ms && request.until_ms && *request.since_ms >= *request.until_ms) {
    throw UsageError("--since must be before the window's end");
  }
  return request;
}

Fleet OpenFleet(const Arguments& arguments) {
  RaiseDescriptorLimit();
  // Each file that is closed frees thousands of small blocks, which glibc's fast bins slow down.
  mallopt(M_MXFAST, 0);
  return Fleet(DatabasesOf(arguments), arguments.is_overdue);
}

void LogNotes(const Arguments& arguments, const Fleet& fleet) {
  if (arguments.is_overdue) return;
  for (const std::string& note : AllNotes(fleet)) Log(note);
}

std::unique_ptr<Fleet> WithFleet(const Arguments& arguments, int64_t default_window_ms,
                                 const std::function<void(Fleet&, const Window&)>& query) {
  const int64_t now_ms = SystemClock().Now().unix_ms;
  const WindowRequest request = WindowRequestOf(arguments, default_window_ms, now_ms);
  auto fleet = std::make_unique<Fleet>(OpenFleet(arguments));
  fleet->Answer([&] { query(*fleet, ResolveWindow(*fleet, request, now_ms)); });
  LogNotes(arguments, *fleet);
  return fleet;
}

void RequireServable(const Arguments& arguments, size_t rows) {
  if (!arguments.is_overdue || std::cmp_less_equal(rows, kMostServedRows)) return;
  throw TooLarge(
      fmt::format("that is over {} rows: give a filter or a shorter window", kMostServedRows));
}

Options PriceOptions() {
  return {{"price-core-hour", "PRICE", "What a core costs an hour, in any currency"},
          {"price-gib-hour", "PRICE", "What a GiB of memory costs an hour"}};
}

MaybeAmounts PricesOf(const Arguments& arguments) {
  return {arguments.Number("price-gib-hour"), arguments.Number("price-core-hour")};
}

Option PolicyOption() {
  return {"policy", "POLICY", "Advise by headroom's rule (default), or by that of krr or vpa"};
}

AdvicePolicy AdvicePolicyOf(const Arguments& arguments) {
  std::vector<std::string> names;
  names.reserve(kAdvicePolicies.size());
  for (const AdvicePolicy policy : kAdvicePolicies) names.emplace_back(PolicyName(policy));
  return *std::ranges::find(kAdvicePolicies, arguments.Choice("policy", names), PolicyName);
}

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write the output: " + LastSystemError());
  }
}

}  // namespace headroom
