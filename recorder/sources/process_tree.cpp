#include "recorder/sources/process_tree.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "recorder/sources/process_files.h"

namespace headroom {
namespace {

std::optional<double> TicksInUs(Count some, Count more = 0) {
  if (!some || !more) return std::nullopt;
  return (static_cast<double>(*some) + static_cast<double>(*more)) * kClockTickMs * 1000;
}

// Raises the mark to the reading, and returns by how much.
double RaiseMark(std::optional<double>& mark, std::optional<double> reading) {
  if (!reading) return 0;
  const double before = mark.value_or(*reading);
  mark = std::max(before, *reading);
  return std::max(0.0, *reading - before);
}

}  // namespace

double ProcessTree::Tally::Settle() {
  const double left = std::max(0.0, inherited - owed_before);
  const double gain = own + std::max(0.0, left - owed);
  // The parent may have been read just before it reaped, so a debt stands for one more scan. No
  // longer: a parent that ignores SIGCHLD inherits nothing.
  *this = {.owed_before = std::max(0.0, owed - left)};
  return gain;
}

bool ProcessTree::has_root() const {
  const auto root = members_.find(options_.pid);
  return root != members_.end() && root->second.stat.start_ticks == options_.start_ticks &&
         !root->second.stat.has_exited();
}

TreeUse ProcessTree::Scan(const ProcessTable& table, const ReapedUse& reaped) {
  const bool counts = std::exchange(scanned_, true) || options_.from_birth;
  DropDeparted(table);
  for (auto& [pid, member] : members_) member.aged = true;
  const std::vector<const ProcessStat*> found = FindMembers(table);
  bool has_io = options_.reaper_pid.has_value();
  for (const ProcessStat* process : found) {
    const Marks start = counts ? Marks{0, 0} : Marks{};
    Member& member =
        members_.try_emplace(process->pid, Member{{}, false, start, start, start, start})
            .first->second;
    member.stat = *process;
    CountCpu(member);
    has_io = CountIo(member) || has_io;
  }
  cpu_us_.inherited += reaped.user_us + reaped.system_us;
  system_us_.inherited += reaped.system_us;
  read_bytes_.inherited += reaped.read_bytes;
  write_bytes_.inherited += reaped.write_bytes;

  // A member that cannot be read makes this gain too low, and the next too high.
  const bool misses = found.size() < members_.size();
  const bool known = !std::exchange(missed_a_member_, misses) && !misses && counts;
  const auto gain = [](Tally& tally, bool is_known) {
    const double amount = tally.Settle();
    return is_known ? std::optional(amount) : std::nullopt;
  };
  TreeUse use{.cpu_us = gain(cpu_us_, known),
              .system_us = gain(system_us_, known),
              .read_bytes = gain(read_bytes_, known && has_io),
              .write_bytes = gain(write_bytes_, known && has_io),
              .peak_bytes = reaped.peak_bytes};
  for (const auto& [pid, member] : members_) Weigh(member, use);
  return use;
}

// The eldest first, so that no child's I/O is read before its parent's.
std::vector<const ProcessStat*> ProcessTree::FindMembers(const ProcessTable& table) {
  std::vector<const ProcessStat*> found;
  std::set<int64_t> seen;
  const auto add = [&](std::span<const int64_t> pids) {
    for (const int64_t pid : pids) {
      const ProcessStat* process = table.Find(pid);
      if (process != nullptr && !options_.strangers.contains(pid) && seen.insert(pid).second) {
        found.push_back(process);
      }
    }
  };
  std::erase_if(options_.strangers, [&](int64_t pid) { return table.Find(pid) == nullptr; });
  const ProcessStat* root = table.Find(options_.pid);
  if (root != nullptr && root->start_ticks == options_.start_ticks) add({&options_.pid, 1});
  for (const auto& [pid, member] : members_) add({&pid, 1});
  if (options_.reaper_pid) add(table.ChildrenOf(*options_.reaper_pid));
  // A session outlives its leader, and its number is not given out again until it is empty.
  std::erase_if(sessions_, [&](const auto& session) {
    const ProcessStat* leader = table.Find(session.first);
    return leader != nullptr ? leader->start_ticks != session.second
                             : table.InSession(session.first).empty();
  });
  for (const auto& [session, start_ticks] : sessions_) add(table.InSession(session));
  for (size_t next = 0; next != found.size();) {
    const ProcessStat& process = *found[next++];
    add(table.ChildrenOf(process.pid));
    if (process.session != process.pid) continue;
    sessions_[process.pid] = process.start_ticks;
    add(table.InSession(process.pid));
  }
  std::ranges::sort(found, {}, [](const ProcessStat* process) {
    return std::tuple(process->start_ticks, process->pid);
  });
  return found;
}

bool ProcessTree::Survives(const Member& member, const ProcessTable& table) {
  const ProcessStat* now = table.Find(member.stat.pid);
  return now != nullptr ? now->start_ticks == member.stat.start_ticks
                        : table.IsUnreadable(member.stat.pid);
}

// Whether a departed member's counters have gone to one whose counters are still read.
bool ProcessTree::HasHeir(const Member& member, const ProcessTable& table) const {
  if (options_.reaper_pid) return true;
  const Member* ancestor = &member;
  // Bounded, since a scan is no snapshot: reused pids could make a ring.
  for (size_t steps = 0; steps < members_.size(); ++steps) {
    const auto parent = members_.find(ancestor->stat.parent_pid);
    if (parent == members_.end()) return false;
    ancestor = &parent->second;
    if (Survives(*ancestor, table)) return true;
  }
  return false;
}

void ProcessTree::DropDeparted(const ProcessTable& table) {
  const auto owe = [](Tally& tally, const Marks& marks) {
    tally.owed += marks.own.value_or(0) + marks.inherited.value_or(0);
  };
  for (const auto& [pid, member] : members_) {
    if (Survives(member, table) || !HasHeir(member, table)) continue;
    owe(cpu_us_, member.cpu_us);
    owe(system_us_, member.system_us);
    owe(read_bytes_, member.read_bytes);
    owe(write_bytes_, member.write_bytes);
  }
  std::erase_if(members_, [&](const auto& entry) { return !Survives(entry.second, table); });
}

void ProcessTree::CountCpu(Member& member) {
  const ProcessStat& stat = member.stat;
  cpu_us_.own += RaiseMark(member.cpu_us.own, TicksInUs(stat.user_ticks, stat.system_ticks));
  cpu_us_.inherited += RaiseMark(member.cpu_us.inherited,
                                 TicksInUs(stat.reaped_user_ticks, stat.reaped_system_ticks));
  system_us_.own += RaiseMark(member.system_us.own, TicksInUs(stat.system_ticks));
  system_us_.inherited +=
      RaiseMark(member.system_us.inherited, TicksInUs(stat.reaped_system_ticks));
}

// The kernel keeps one I/O counter for a process and its reaped children.
bool ProcessTree::CountIo(Member& member) {
  const ProcessIo io = ReadProcessIo(proc_, member.stat.pid);
  if (!io.read_bytes && !proc_.Has(std::to_string(member.stat.pid))) {
    // Reaped since the table was made, so its parent's reading may include it already.
    read_bytes_.owed += std::exchange(member.read_bytes.inherited, 0).value_or(0);
    write_bytes_.owed += std::exchange(member.write_bytes.inherited, 0).value_or(0);
  }
  read_bytes_.inherited += RaiseMark(member.read_bytes.inherited, io.read_bytes);
  write_bytes_.inherited += RaiseMark(member.write_bytes.inherited, io.write_bytes);
  return io.read_bytes.has_value();
}

void ProcessTree::Weigh(const Member& member, TreeUse& use) const {
  const ProcessStat& stat = member.stat;
  if (stat.has_exited()) return;
  const std::optional<double> pss_bytes =
      options_.pss ? ReadPssBytes(proc_, stat.pid) : std::nullopt;
  use.memory.Add(pss_bytes.value_or(stat.rss_bytes()), member.aged);
  use.processes.push_back({stat, pss_bytes.value_or(stat.rss_bytes())});
  use.vmem.Add(static_cast<double>(stat.vmem_bytes.value_or(0)), member.aged);
  use.tasks += static_cast<double>(std::max<int64_t>(1, stat.threads.value_or(1)));
  use.peak_bytes = std::max(use.peak_bytes, ReadPeakRssBytes(proc_, stat.pid).value_or(0));
}

}  // namespace headroom
