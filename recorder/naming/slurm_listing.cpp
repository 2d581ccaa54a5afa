#include "recorder/naming/slurm_listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "recorder/naming/path_words.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

using SlurmField = std::string SlurmRecord::*;

constexpr size_t kLongestSlurmNameBytes = 256;
constexpr std::string_view kHowToListJobs =
    "give the log of jobcomp/filetxt, or save the output of: sacct --allusers --allocations "
    "--parsable2 --format JobID,JobIDRaw,JobName,User,Account,Partition,State,ExitCode,Start,End,"
    "NodeList,AllocTRES";

// What the log, scontrol, sacct and squeue call each field, in lower case.
constexpr auto kSlurmFields = std::to_array<std::pair<std::string_view, SlurmField>>({
    {"jobid", &SlurmRecord::id},
    {"jobidraw", &SlurmRecord::id},
    {"sluid", &SlurmRecord::sluid},
    {"name", &SlurmRecord::name},
    {"jobname", &SlurmRecord::name},
    {"user", &SlurmRecord::user},
    {"userid", &SlurmRecord::user},
    {"account", &SlurmRecord::account},
    {"partition", &SlurmRecord::partition},
    {"arrayjobid", &SlurmRecord::array_job_id},
    {"array_job_id", &SlurmRecord::array_job_id},
    {"arraytaskid", &SlurmRecord::array_task_id},
    {"array_task_id", &SlurmRecord::array_task_id},
    {"state", &SlurmRecord::state},
    {"jobstate", &SlurmRecord::state},
    {"exitcode", &SlurmRecord::exit_code},
    {"start", &SlurmRecord::start_time},
    {"starttime", &SlurmRecord::start_time},
    {"start_time", &SlurmRecord::start_time},
    {"end", &SlurmRecord::end_time},
    {"endtime", &SlurmRecord::end_time},
    {"end_time", &SlurmRecord::end_time},
    {"nodelist", &SlurmRecord::nodes},
    {"cpus/task", &SlurmRecord::cpus_per_task},
    {"tres", &SlurmRecord::tres},
    {"alloctres", &SlurmRecord::tres},
});

SlurmField SlurmFieldNamed(std::string_view name) {
  const std::string lower = ToLower(Trim(name));
  const auto* known = std::ranges::find_if(kSlurmFields, [&](auto& f) { return f.first == lower; });
  return known == kSlurmFields.end() ? nullptr : known->second;
}

// The first value of a field stands: later ones may be words of a comment or a folder's name.
void Fill(SlurmRecord& record, SlurmField field, std::string_view value) {
  value = Trim(value);
  if (field == &SlurmRecord::id && !ParseDigits(value)) {
    const std::string_view array = TakeUntil(value, '_');
    if (!ParseDigits(array) || !ParseDigits(value)) return;
    record.array_job_id = array;
    record.array_task_id = value;
    return;
  }
  if (field == nullptr || !(record.*field).empty()) return;
  if (field == &SlurmRecord::name) {
    record.name = Printable(value.substr(0, kLongestSlurmNameBytes));
    return;
  }
  if (value == "(null)" || value == "N/A" || value == "None assigned") return;
  if (field == &SlurmRecord::user) value = TakeUntil(value, '(');
  if (field == &SlurmRecord::state) value = TakeUntil(value, ' ');  // CANCELLED by 1000
  record.*field = Printable(value);
}

void FillFromWords(SlurmRecord& record, std::string_view words) {
  while (!words.empty()) {
    std::string_view word = TakeUntil(words, ' ');
    const std::string_view key = TakeUntil(word, '=');
    const SlurmField field = SlurmFieldNamed(key);
    if (!word.empty() && field != nullptr && (record.*field).empty()) Fill(record, field, word);
  }
}

// A job's name may hold spaces and equals signs, so it ends only at the key that follows it.
void FillFromFirstLine(SlurmRecord& record, std::string_view line) {
  const bool of_log = IsJobCompletionLog(line);
  const std::string_view key = of_log ? " Name=" : " JobName=";
  const size_t at = std::min(line.find(key), line.size());
  FillFromWords(record, line.substr(0, at));
  line.remove_prefix(std::min(at + key.size(), line.size()));
  const size_t end = std::min(line.rfind(of_log ? " JobState=" : " UserId="), line.size());
  Fill(record, &SlurmRecord::name, line.substr(0, end));
  FillFromWords(record, line.substr(end));
}

std::vector<SlurmRecord> ParseKeyedRecords(std::string_view text) {
  std::vector<SlurmRecord> records;
  while (!text.empty()) {
    const std::string_view line = TakeUntil(text, '\n');
    if (line.starts_with("JobId=")) {
      FillFromFirstLine(records.emplace_back(), line);
    } else if (line.starts_with(' ')) {
      FillFromWords(records.back(), line);
    }
  }
  return records;
}

std::vector<SlurmField> ColumnsOfSlurmTable(std::string_view header) {
  const auto separators = std::ranges::count(header, '|');
  if (separators == 0) {
    throw Error(
        fmt::format("its first line has no JobId= and no | between columns; {}", kHowToListJobs));
  }
  std::vector<SlurmField> columns(separators + 1);
  for (SlurmField& column : columns) column = SlurmFieldNamed(TakeUntil(header, '|'));
  for (const char* needed : {"JobID", "JobName", "User"}) {
    if (std::ranges::count(columns, SlurmFieldNamed(needed)) > 0) continue;
    throw Error(fmt::format("it has no column {}; {}", needed, kHowToListJobs));
  }
  return columns;
}

std::vector<SlurmRecord> ParseSlurmTable(std::string_view text) {
  const std::vector<SlurmField> columns = ColumnsOfSlurmTable(TakeUntil(text, '\n'));
  std::vector<SlurmRecord> records;
  while (!text.empty()) {
    std::string_view line = TakeUntil(text, '\n');
    // Slurm does not escape a | in a job's name.
    int64_t spare = std::ranges::count(line, '|') + 1 - std::ssize(columns);
    if (spare < 0) continue;
    SlurmRecord& record = records.emplace_back();
    for (const SlurmField column : columns) {
      std::string cell(TakeUntil(line, '|'));
      for (; column == &SlurmRecord::name && spare > 0; --spare) {
        cell.append("|").append(TakeUntil(line, '|'));
      }
      Fill(record, column, cell);
    }
  }
  return records;
}

// Whether `digits` is among 01-04,07, with the same padding.
bool RangesHave(std::string_view ranges, std::string_view digits) {
  const std::optional<int64_t> number = ParseDigits(digits);
  while (number && !ranges.empty()) {
    std::string_view range = TakeUntil(ranges, ',');
    const std::string_view low = TakeUntil(range, '-');
    if (ParseDigits(low) <= number && number <= ParseDigits(range.empty() ? low : range) &&
        digits == fmt::format("{:0{}}", *number, low.size())) {
      return true;
    }
  }
  return false;
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes a character off the host's name.
bool HostPatternHas(std::string_view pattern, std::string_view host) {
  const size_t open = pattern.find('[');
  if (open == std::string_view::npos) return pattern == host;
  if (!host.starts_with(TakeUntil(pattern, '['))) return false;
  host.remove_prefix(open);
  const std::string_view ranges = TakeUntil(pattern, ']');
  for (size_t length = 1; length <= host.size(); ++length) {
    if (RangesHave(ranges, host.substr(0, length)) &&
        HostPatternHas(pattern, host.substr(length))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool IsJobCompletionLog(std::string_view text) {
  return TakeUntil(text, ' ').starts_with("JobId=") && text.starts_with("UserId=");
}

std::vector<SlurmRecord> ParseSlurmListing(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = Trim(text);
  if (text.empty() || text == "No jobs in the system") return {};
  if (text.find('\0') < 4) throw Error("it is not UTF-8 text; save it as that");
  std::vector<SlurmRecord> records =
      text.starts_with("JobId=") ? ParseKeyedRecords(text) : ParseSlurmTable(text);
  // Steps, such as 1234.batch, and the tasks of an array that have no number yet.
  std::erase_if(records, [](const SlurmRecord& record) {
    return record.id.empty() && record.array_task_id.empty();
  });
  if (std::ranges::any_of(records, [](const SlurmRecord& record) { return record.id.empty(); })) {
    throw Error(
        "it lacks the numbers of array tasks; add JobIDRaw to sacct's columns, or %A to squeue's");
  }
  return records;
}

bool HostListHas(std::string_view host_list, std::string_view host) {
  size_t start = 0;
  bool in_brackets = false;
  for (size_t at = 0; at < host_list.size(); ++at) {
    in_brackets = host_list[at] == '[' || (in_brackets && host_list[at] != ']');
    if (in_brackets || host_list[at] != ',') continue;
    if (HostPatternHas(host_list.substr(start, at - start), host)) return true;
    start = at + 1;
  }
  return !host.empty() && HostPatternHas(host_list.substr(start), host);
}

}  // namespace headroom
