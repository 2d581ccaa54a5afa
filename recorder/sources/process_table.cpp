#include "recorder/sources/process_table.h"

#include <algorithm>
#include <string>

namespace headroom {
namespace {

std::span<const int64_t> PidsUnder(const std::map<int64_t, std::vector<int64_t>>& index,
                                   int64_t key) {
  const auto found = index.find(key);
  return found == index.end() ? std::span<const int64_t>() : found->second;
}

}  // namespace

std::optional<ProcessTable> ProcessTable::Scan(const Directory& proc) {
  std::vector<int64_t> pids;
  const bool complete = proc.ForEachFolder("", [&](std::string_view name, uint64_t /*inode*/) {
    if (const Count pid = ParseCount(name)) pids.push_back(*pid);
  });
  if (!complete) return std::nullopt;
  std::ranges::sort(pids);
  ProcessTable table;
  for (const int64_t pid : pids) {
    if (std::optional<ProcessStat> process = ReadProcessStat(proc, pid)) {
      table.processes_.emplace_hint(table.processes_.end(), pid, std::move(*process));
    } else if (proc.Has(std::to_string(pid))) {
      table.unreadable_.insert(pid);
    }
  }
  // A child that was read before its parent, and reaped in between, would be in the times of both.
  std::erase_if(table.processes_, [&](const auto& entry) {
    return entry.first < entry.second.parent_pid && !proc.Has(std::to_string(entry.first));
  });
  for (const auto& [pid, process] : table.processes_) {
    table.children_[process.parent_pid].push_back(pid);
    table.sessions_[process.session].push_back(pid);
  }
  return table;
}

const ProcessStat* ProcessTable::Find(int64_t pid) const {
  const auto found = processes_.find(pid);
  return found == processes_.end() ? nullptr : &found->second;
}

std::span<const int64_t> ProcessTable::ChildrenOf(int64_t pid) const {
  return PidsUnder(children_, pid);
}

std::span<const int64_t> ProcessTable::InSession(int64_t session) const {
  return PidsUnder(sessions_, session);
}

}  // namespace headroom
