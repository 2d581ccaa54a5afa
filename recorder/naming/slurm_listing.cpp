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

std::vector<SlurmRecord> ParseSlurmTable(std::string_view text) {
  const SlurmTable table(SplitSlurmHeader(TakeUntil(text, '\n')));
  if (table.size() == 1) {
    throw Error(
        fmt::format("its first line has no JobId= and no | between columns; {}", kHowToListJobs));
  }
  for (const char* needed : {"JobID", "JobName", "User"}) {
    if (table.Has(SlurmFieldNamed(needed))) continue;
    throw Error(fmt::format("it has no column {}; {}", needed, kHowToListJobs));
  }
  std::vector<SlurmRecord> records;
  while (!text.empty()) {
    const std::vector<std::string_view> cells = table.CellsOf(TakeUntil(text, '\n'));
    if (cells.size() == table.size()) records.push_back(table.RecordOf(cells));
  }
  return records;
}

}  // namespace

SlurmTable::SlurmTable(std::span<const std::string> header) {
  for (const std::string& name : header) columns_.push_back(SlurmFieldNamed(name));
}

std::vector<std::string_view> SlurmTable::CellsOf(std::string_view line) const {
  const int64_t count = std::ranges::count(line, '|') + 1;
  int64_t spare = count - std::ssize(columns_);
  std::vector<std::string_view> cells;
  for (int64_t taken = 0; taken < count; ++taken) {
    const std::string_view rest = line;
    size_t length = TakeUntil(line, '|').size();
    const bool is_name = cells.size() < size() && columns_[cells.size()] == &SlurmRecord::name;
    for (; is_name && spare > 0; --spare, ++taken) length += 1 + TakeUntil(line, '|').size();
    cells.push_back(Trim(rest.substr(0, length)));
  }
  return cells;
}

SlurmRecord SlurmTable::RecordOf(std::span<const std::string_view> cells) const {
  SlurmRecord record;
  for (size_t index = 0; index < size(); ++index) Fill(record, columns_[index], cells[index]);
  return record;
}

bool SlurmTable::Has(SlurmField field) const { return std::ranges::count(columns_, field) > 0; }

std::vector<std::string> SplitSlurmHeader(std::string_view line) {
  std::vector<std::string> names(std::ranges::count(line, '|') + 1);
  for (std::string& name : names) name = Trim(TakeUntil(line, '|'));
  return names;
}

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

}  // namespace headroom
