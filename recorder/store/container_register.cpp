#include "recorder/store/container_register.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "recorder/store/node_register.h"
#include "recorder/store/process_lists.h"
#include "recorder/store/run_rows.h"
#include "schema/db/ending_row.h"
#include "schema/db/limits_row.h"
#include "schema/db/sample_row.h"

namespace headroom {
namespace {

// The sum of what is known; zero of nothing, but unknown if all of it is.
class KnownSum {
 public:
  void Add(std::optional<double> term) {
    sum_ += term.value_or(0);
    (term ? any_known_ : any_unknown_) = true;
  }
  [[nodiscard]] std::optional<double> sum() const {
    return any_known_ || !any_unknown_ ? std::optional(sum_) : std::nullopt;
  }

 private:
  double sum_ = 0;
  bool any_known_ = false;
  bool any_unknown_ = false;
};

// Requests come from a look-up, which may finish after the container was first seen. Within this
// time they count from its first sample. Later, nothing shows that they held all along.
constexpr int64_t kLongestBackdatingMs = 5 * kMinuteMs;

bool OnlyLearnsRequests(const Limits& before, Limits after) {
  if (before.requests.only) return false;
  after.requests.only = false;
  if (!before.requests.memory_bytes) after.requests.memory_bytes.reset();
  if (!before.requests.cpu_cores) after.requests.cpu_cores.reset();
  if (!before.requests.vcores) after.requests.vcores.reset();
  if (!before.requests.opportunistic) after.requests.opportunistic = false;
  if (!before.vmem_bytes) after.vmem_bytes.reset();
  if (before.memory_bytes.state == LimitState::kUnknown) after.memory_bytes = before.memory_bytes;
  return before == after;
}

}  // namespace

ContainerRegister::ContainerRegister(Connection& db, std::optional<int64_t> last_recorder_ms)
    : db_(db) {
  std::vector<std::string> running;
  for (Cursor rows = db.Query("SELECT container_id FROM _container WHERE ended_ms IS NULL");
       rows.Next();) {
    running.push_back(rows.Text(0));
  }
  for (const std::string& container_id : running) {
    Entry* entry = Find(container_id);
    if (!entry->lease_ms && last_recorder_ms) entry->sampled_ms = *last_recorder_ms;
  }
}

ContainerRegister::Entry* ContainerRegister::Find(const std::string& container_id) {
  if (const auto found = entries_.find(container_id); found != entries_.end())
    return &found->second;
  Cursor row = db_.Query(
      "SELECT c.id, c.ended_ms IS NULL, c.lease_ms,"
      " coalesce(c.ended_ms, c.heard_ms, t.last_ms, c.started_ms)"
      " FROM _container c LEFT JOIN _container_total t ON t.id = c.id WHERE c.container_id = ?",
      container_id);
  if (!row.Next()) return nullptr;
  Entry entry{.row = row.Int(0),
              .version_is_open = row.Int(1) != 0,
              .running = row.Int(1) != 0,
              .sampled_ms = row.Int(3),
              .lease_ms = row.MaybeInt(2)};
  entry.version = LatestVersion(db_, Subject::kContainer, entry.row).value_or(-1);
  entry.limits = std::make_shared<const Limits>(ReadLimits(db_, entry.row, entry.version));
  return &(entries_[container_id] = entry);
}

std::optional<int64_t> ContainerRegister::RowOf(const std::string& container_id) {
  return db_.Int("SELECT id FROM _container WHERE container_id = ?", container_id);
}

void ContainerRegister::Record(const Batch& batch, const Observation& observation,
                               const TickRow& tick, int64_t sealed_tick) {
  const std::optional<Sample>& sample = observation.sample;
  Entry* entry = Find(observation.identity->container_id);
  if (entry == nullptr && !sample) return;
  if (entry == nullptr) entry = &entries_[observation.identity->container_id];
  entry->listed_in_tick = tick.id;
  if (sample && !entry->running) Start(*entry, observation, tick);
  if (entry->identity != observation.identity) {
    const bool changed = !entry->identity || *entry->identity != *observation.identity;
    entry->identity = observation.identity;
    // A run that ended while no recorder ran comes with its id alone.
    if (changed && !entry->identity->name.empty()) {
      WriteIdentity(db_, entry->row, tick.node, *entry->identity);
    }
  }
  if (observation.survived_oom_kill && !std::exchange(entry->survived_oom_kill, true)) {
    db_.Run("UPDATE _container SET survived_oom_kill = 1 WHERE id = ?", entry->row);
  }
  entry->cpu_cores = sample ? sample->Value(Metric::kCpu) : std::nullopt;
  entry->memory_bytes = sample ? sample->Value(Metric::kMemory) : std::nullopt;
  if (sample && entry->sampled_in_tick != tick.id) {
    FollowLimits(*entry, observation.limits, sample->interval_ms, tick);
    InsertSample(db_, Subject::kContainer, tick.id, {entry->row, entry->version, *sample});
    if (observation.processes) InsertProcessList(db_, tick.id, entry->row, *observation.processes);
    entry->is_being_set_up = observation.is_being_set_up;
    entry->sampled_in_tick = tick.id;
    entry->sampled_ms = tick.unix_ms;
    if (batch.origin == Origin::kAgent) {
      entry->lease_ms = kMinuteMs + (3 * batch.interval_ms);
      db_.Run("UPDATE _container SET heard_ms = ?, lease_ms = ? WHERE id = ?", tick.unix_ms,
              entry->lease_ms, entry->row);
    }
  }
  if (!sample && observation.is_being_set_up && entry->version_is_open && entry->version == 0) {
    // Its death has shown the limits that it got after its only samples.
    entry->is_being_set_up = true;
    FollowLimits(*entry, observation.limits, 0, tick);
  }
  if (observation.ending) End(*entry, *observation.ending, tick, sealed_tick);
}

void ContainerRegister::StartUnsampled(const Observation& observation, const TickRow& tick) {
  const Identity& identity = *observation.identity;
  if (Find(identity.container_id) != nullptr) return;
  const int64_t started_ms = identity.started_ms.value_or(tick.unix_ms);
  const int64_t ended_ms = observation.ending.value_or(Ending{}).exited_ms.value_or(started_ms);
  entries_[identity.container_id] = {
      .row = InsertUnsampledRun(db_, tick.node, identity, *observation.limits,
                                {std::min(started_ms, ended_ms), ended_ms}),
      .identity = observation.identity,
      .limits = observation.limits,
      .version = 0,
      .running = true,
      .sampled_ms = ended_ms,
      .is_unsampled = true};
}

void ContainerRegister::Start(Entry& entry, const Observation& observation, const TickRow& tick) {
  const Identity& identity = *observation.identity;
  entry.running = true;
  if (entry.row != 0) {
    // The same run again: a unit that held a container for a while, or one that was excluded.
    ReopenRun(db_, entry.row);
    InsertEvent(db_, tick, entry.row, "start", {{"already_running", true}});
    return;
  }
  const int64_t interval_ms = observation.sample.value_or(Sample{}).interval_ms;
  const int64_t started_ms = identity.started_ms.value_or(tick.unix_ms - interval_ms);
  entry.row = InsertRun(db_, identity.container_id, tick.node, started_ms);
  const bool counted_from_birth = observation.sample.value_or(Sample{}).amounts.Get(Metric::kCpu) &&
                                  started_ms >= tick.unix_ms - interval_ms - kSecondMs;
  InsertEvent(db_, tick, entry.row, "start", {{"already_running", !counted_from_birth}});
}

void ContainerRegister::FollowLimits(Entry& entry, const std::shared_ptr<const Limits>& limits,
                                     int64_t interval_ms, const TickRow& tick) {
  const std::shared_ptr<const Limits> before = std::exchange(entry.limits, limits);
  if (entry.version_is_open && (before == limits || *before == *limits)) return;
  int64_t from_ms = tick.unix_ms - interval_ms;
  const auto is_young = [&] {
    return db_.Int("SELECT from_ms FROM _container_spell WHERE container = ?", entry.row) >=
           from_ms - kLongestBackdatingMs;
  };
  if (entry.version_is_open && entry.version == 0 &&
      (entry.is_being_set_up || (OnlyLearnsRequests(*before, *limits) && is_young()))) {
    from_ms =
        db_.Int("DELETE FROM _container_spell WHERE container = ? RETURNING from_ms", entry.row)
            .value_or(from_ms);
    --entry.version;
  } else if (entry.version_is_open) {
    // It follows on without a hole, unless the recorder was away.
    if (std::abs(from_ms - entry.sampled_ms) < interval_ms) from_ms = entry.sampled_ms;
    CloseVersion(entry);
    const std::vector<Field> changes = ChangedFields(before->Fields(), limits->Fields());
    if (!changes.empty()) InsertEvent(db_, tick, entry.row, "resize", changes);
  }
  InsertLimits(db_, entry.row, ++entry.version, from_ms, *limits);
  entry.version_is_open = true;
}

void ContainerRegister::CloseVersion(Entry& entry) {
  db_.Run("UPDATE _container_spell SET to_ms = ? WHERE container = ? AND spell = ?",
          entry.sampled_ms, entry.row, entry.version);
  entry.version_is_open = false;
}

void ContainerRegister::End(Entry& entry, const Ending& ending, const TickRow& tick,
                            int64_t sealed_tick) {
  db_.Run("UPDATE _container SET ended_ms = ? WHERE id = ?", entry.sampled_ms, entry.row);
  if (std::exchange(entry.running, false)) {
    CloseVersion(entry);
    WriteEnding(db_, entry.row, ending);
    const int64_t exit_ms = entry.is_unsampled ? entry.sampled_ms : tick.unix_ms;
    InsertEvent(db_, {tick.id, exit_ms, tick.node}, entry.row, "exit", ExitDetail(ending));
  } else {
    ReviseEnding(db_, entry.row, ending);
  }
  AddLateKills(db_, entry.row, ending.unsampled_oom_kills, sealed_tick);
}

void ContainerRegister::EndMissing(const Batch& batch, const TickRow& tick) {
  for (auto found = entries_.begin(); found != entries_.end();) {
    Entry& entry = found->second;
    const bool missing = entry.lease_ms
                             ? std::abs(tick.unix_ms - entry.sampled_ms) > *entry.lease_ms
                             : batch.origin == Origin::kRecorder;
    if (entry.running && entry.listed_in_tick != tick.id && missing) End(entry, {}, tick, tick.id);
    found = entry.running ? std::next(found) : entries_.erase(found);
  }
}

void ContainerRegister::AddSums(const Allocation& reserved, Sample& node_sample) const {
  KnownSum cpu_cores;
  KnownSum memory_bytes;
  double allocated_memory_bytes = reserved.memory_bytes.value_or(0);
  double allocated_vcores = reserved.vcores.value_or(0);
  double containers = 0;
  const auto in_ledger = [](const Entry& entry) {
    return IsInLedger(entry.identity ? entry.identity->runtime : "", *entry.limits);
  };
  for (const auto& [container_id, entry] : entries_) {
    const bool has_parent = entry.identity && !entry.identity->parent_id.empty();
    const auto parent = has_parent ? entries_.find(entry.identity->parent_id) : entries_.end();
    if (parent == entries_.end()) {
      cpu_cores.Add(entry.cpu_cores);
      memory_bytes.Add(entry.memory_bytes);
    }
    if (!in_ledger(entry) || (parent != entries_.end() && in_ledger(parent->second))) continue;
    const Allocation allocation = entry.limits->Allocated();
    allocated_memory_bytes += allocation.memory_bytes.value_or(0);
    allocated_vcores += allocation.vcores.value_or(0);
    const bool is_pause = entry.identity && entry.identity->is_pause();
    containers += is_pause || entry.limits->requests.opportunistic ? 0 : 1;
  }
  using enum Metric;
  Amounts& amounts = node_sample.amounts;
  if (const std::optional<double> cores = cpu_cores.sum()) {
    const double containers_us =
        std::round(*cores * static_cast<double>(node_sample.interval_ms) * 1000);
    amounts.Set(kContainersCpu, containers_us);
    if (const std::optional<double> busy_us = amounts.Get(kCpu)) {
      amounts.Set(kUnattributedCpu, std::max(0.0, *busy_us - containers_us));
    }
  }
  amounts.Set(kContainersMemory, memory_bytes.sum());
  amounts.Set(kAllocatedMemory, allocated_memory_bytes);
  amounts.Set(kAllocatedVcores, allocated_vcores);
  amounts.Set(kAllocatedContainers, containers);
}

}  // namespace headroom
