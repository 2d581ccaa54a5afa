#include "recorder/sources/oom_report.h"

#include <algorithm>
#include <utility>

#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kLongestSummaryBytes = 16384;
// The lines of one kill come within milliseconds, or a little slower on a serial console.
constexpr int64_t kLongestPauseUs = 1'000'000;

constexpr std::string_view kSummaryStart = "oom-kill:";
constexpr std::string_view kKilled = "Killed process ";
constexpr std::string_view kGroupStart = "Tasks in /";
constexpr std::string_view kGroupEnd = " are going to be killed due to memory.oom.group set";
constexpr std::string_view kOldSummaryStart = "Task in /";
constexpr std::string_view kOldSummaryMiddle = " killed as a result of limit of /";

std::string UnescapeLogText(std::string_view text) {
  return UnescapeBytes(text, [](uint8_t /*byte*/) { return true; });
}

// Takes the last `mark` and what follows it off `text`, and returns the latter.
std::optional<std::string_view> TakeAfterLast(std::string_view& text, std::string_view mark) {
  const size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view tail = text.substr(at + mark.size());
  text = text.substr(0, at);
  return tail;
}

// The bytes of "MARK123kB".
Count KibibytesAfter(std::string_view text, std::string_view mark) {
  std::string_view tail = TakeAfterLast(text, mark).value_or("");
  const Count kibibytes = Plausible(ParseCount(TakeUntil(tail, 'k')));
  return kibibytes ? Count(*kibibytes * 1024) : std::nullopt;
}

}  // namespace

void OomReportParser::Feed(const KernelRecord& record) {
  const std::string_view text = record.text;
  if (text.starts_with(kSummaryStart)) split_line_.clear();
  if (text.starts_with(kSummaryStart) || (record.is_fragment && !split_line_.empty())) {
    ReadSummary(record);
  } else if (text.starts_with('[')) {
    ReadTableRow(text);
  } else if (text.starts_with("memory: usage ")) {
    preamble_ = {.limit_bytes = KibibytesAfter(text, ", limit ")};
  } else if (text.starts_with(kGroupStart) && text.ends_with(kGroupEnd)) {
    ReadGroup(text.substr(kGroupStart.size(), text.size() - kGroupStart.size() - kGroupEnd.size()));
  } else if (const size_t mark = text.find(kKilled); mark != std::string_view::npos) {
    ReadKilled(record, mark);
  } else if (text.find(" invoked oom-killer: ") != std::string_view::npos) {
    preamble_ = {};
    old_summary_.clear();
    split_line_.clear();
  } else if (text.starts_with(kOldSummaryStart)) {
    old_summary_ = text.substr(kOldSummaryStart.size());
  }
}

void OomReportParser::ReadTableRow(std::string_view text) {
  text.remove_prefix(1);
  const std::string_view first = Trim(TakeUntil(text, ']'));
  if (first == "pid") {
    // Its columns differ from kernel to kernel, but rss is always the fourth and the name the last.
    preamble_ = {.limit_bytes = preamble_.limit_bytes};
    while (!text.empty() && TakeWord(text) != "name") ++preamble_.table_numbers;
    return;
  }
  const Count pid = ParseCount(first);
  if (!pid || preamble_.table_numbers == 0) return;
  Count pages;
  for (size_t column = 0; column < preamble_.table_numbers; ++column) {
    const std::string_view word = TakeWord(text);
    if (column == 3) pages = Plausible(ParseCount(word));
  }
  if (!pages) return;
  preamble_.pids.insert(*pid);
  std::vector<OomProcess>& tasks = preamble_.largest_tasks;
  const Count rss_bytes = *pages * page_bytes_;
  tasks.insert(std::ranges::upper_bound(tasks, rss_bytes, std::greater{}, &OomProcess::rss_bytes),
               {UnescapeLogText(Trim(text)), *pid, rss_bytes});
  if (tasks.size() > kMostTasksKept) tasks.pop_back();
}

// The kernel prints this line in pieces, which become several records if another message intrudes.
void OomReportParser::ReadSummary(const KernelRecord& record) {
  split_line_ += record.text;
  const std::string line = split_line_;
  std::string_view text = line;
  // From the right, since a process can give itself any name.
  const bool is_whole = ParseCount(TakeAfterLast(text, ",uid=")).has_value();
  if (is_whole || line.size() > kLongestSummaryBytes) split_line_.clear();
  const Count pid = ParseCount(TakeAfterLast(text, ",pid="));
  if (!is_whole || !pid) return;
  const size_t name_at = text.find(",task=");
  if (name_at == std::string_view::npos) return;
  KernelKill kill{.sequence = record.sequence,
                  .logged_us = record.logged_us,
                  .victim = {UnescapeLogText(text.substr(name_at + 6)), *pid}};
  const bool has_one_cgroup = text.find(",task_memcg=/") == text.rfind(",task_memcg=/");
  text = text.substr(0, name_at);
  const std::optional<std::string_view> cgroup = TakeAfterLast(text, ",task_memcg=/");
  const std::optional<std::string_view> limit_cgroup = TakeAfterLast(text, ",oom_memcg=/");
  kill.is_global = !limit_cgroup;
  // A user who may make cgroups can name them so that the line seems to blame another's.
  if (cgroup && has_one_cgroup) {
    kill.cgroup = UnescapeLogText(*cgroup);
    if (limit_cgroup) kill.limit_cgroup = UnescapeLogText(*limit_cgroup);
  }
  Begin(std::move(kill));
}

void OomReportParser::ReadKilled(const KernelRecord& record, size_t mark) {
  const std::string_view cause = record.text.substr(0, mark);
  std::string_view text = record.text.substr(mark + kKilled.size());
  const std::optional<std::string_view> figures = TakeAfterLast(text, ") total-vm:");
  const Count pid = ParseCount(TakeUntil(text, '('));
  const bool is_in_cgroup = cause.starts_with("Memory cgroup out of memory");
  if (!figures || !pid || !(is_in_cgroup || cause.empty() || cause.starts_with("Out of memory"))) {
    return;
  }
  KernelKill kill{.sequence = record.sequence,
                  .logged_us = record.logged_us,
                  .victim = {UnescapeLogText(text), *pid, KibibytesAfter(*figures, "anon-rss:")},
                  .is_global = !is_in_cgroup && !cause.empty()};
  for (const std::string_view part : {"file-rss:", "shmem-rss:"}) {
    if (kill.victim.rss_bytes) *kill.victim.rss_bytes += KibibytesAfter(*figures, part).value_or(0);
  }
  const std::string old_summary = std::exchange(old_summary_, "");
  std::string_view cgroup = old_summary;
  if (const auto limit_cgroup = TakeAfterLast(cgroup, kOldSummaryMiddle)) {
    kill.cgroup = UnescapeLogText(cgroup);
    kill.limit_cgroup = UnescapeLogText(*limit_cgroup);
  }
  if (!report_ || !report_->Claims(kill)) Begin(kill);
  if (report_) report_->AddKilled(kill);
}

bool OomReportParser::Report::Claims(const KernelKill& killed) const {
  if (killed_lines == 0) return killed.victim.pid == kill.victim.pid;
  if (!kill.group) return false;
  return listed_pids.contains(killed.victim.pid) ||
         (listed_pids.empty() && killed.logged_us - last_us <= kLongestPauseUs);
}

void OomReportParser::Report::AddKilled(const KernelKill& killed) {
  if (killed_lines == 0) {
    kill.victim = killed.victim;
  } else {
    last_member = killed;
  }
  ++killed_lines;
  killed_pids.insert(killed.victim.pid);
  last_us = killed.logged_us;
}

void OomReportParser::ReadGroup(std::string_view cgroup) {
  if (!report_) return;
  if (const std::optional<KernelKill> victim = report_->last_member) {
    --report_->killed_lines;
    report_->killed_pids.erase(victim->victim.pid);
    Begin(*victim);
    if (report_) report_->AddKilled(*victim);
  }
  if (!report_ || report_->kill.group) return;
  KernelKill& kill = report_->kill;
  kill.group = UnescapeLogText(cgroup);
  if (!kill.cgroup) kill.cgroup = kill.group;
}

void OomReportParser::Begin(KernelKill kill) {
  Flush();
  Preamble preamble = std::exchange(preamble_, {});
  // With records lost in between, the table may be that of another kill.
  if (!preamble.pids.empty() && !preamble.pids.contains(kill.victim.pid)) preamble = {};
  if (kill.limit_cgroup) kill.limit_bytes = preamble.limit_bytes;
  kill.largest_tasks = std::move(preamble.largest_tasks);
  const auto listed = std::ranges::find(kill.largest_tasks, kill.victim.pid, &OomProcess::pid);
  if (listed != kill.largest_tasks.end()) kill.victim.rss_bytes = listed->rss_bytes;
  report_ = Report{.kill = std::move(kill), .listed_pids = std::move(preamble.pids)};
}

void OomReportParser::Flush() {
  if (!report_) return;
  const int64_t counted = std::max<int64_t>(1, report_->killed_lines);
  const int64_t counted_before = report_->counted_when_taken;
  if (counted <= counted_before) return;
  report_->counted_when_taken = counted;
  KernelKill& kill = kills_.emplace_back(report_->kill);
  kill.processes = std::max<int64_t>(1, std::ssize(report_->killed_pids));
  kill.is_carried_out = report_->killed_lines > 0;
  kill.counted = counted - counted_before;
  kill.is_sequel = counted_before > 0;
}

std::vector<KernelKill> OomReportParser::Take() {
  Flush();
  return std::exchange(kills_, {});
}

}  // namespace headroom
