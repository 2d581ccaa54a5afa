#include "recorder/collect/cgroup_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "recorder/collect/cgroup_processes.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

// So that a host which starts containers by the thousand cannot fill the file with them.
constexpr size_t kMostShortLivedPerTick = 200;
// A second look takes up to 0.2 ms, so this keeps them to a tenth of the interval.
constexpr int64_t kIntervalPerSecondLookMs = 2;
// A runtime takes a moment to clear away a container whose process was killed.
constexpr int64_t kLongestDyingMs = 3 * kSecondMs;

}  // namespace

CgroupSet::CgroupSet(const CollectorOptions& options, const std::string& boot_key, DiskStack& disks,
                     Namer& namer, RecentlyExited& recently_exited)
    : host_root_(options.host_root),
      vmem_of_all_(options.vmem),
      namer_(namer),
      recently_exited_(recently_exited),
      budget_{RaiseDescriptorLimit() - kReservedDescriptors},
      mounts_(host_root_),
      refresh_schedule_(
          options.lazy.value_or(std::ranges::all_of(mounts_.hierarchies(), &Hierarchy::is_kernel))),
      discovery_(mounts_, watcher_, options),
      limit_tree_(budget_),
      network_(host_root_),
      use_context_{.disks = disks},
      context_{.mounts = mounts_,
               .discovery = discovery_,
               .budget = budget_,
               .watcher = watcher_,
               .refresh_schedule = refresh_schedule_,
               .limit_tree = limit_tree_,
               .network = network_,
               .use = use_context_,
               .proc = host_root_.Below("proc"),
               .boot_key = boot_key,
               .proc_is_kernel = host_root_.Below("proc").IsKernelFilesystem()},
      kill_log_(host_root_, mounts_),
      kill_counters_(mounts_, budget_),
      kill_attribution_(context_, kill_log_, kill_counters_) {
  if (mounts_.hierarchies().empty()) throw Error(NoCgroupsMessage(options.host_root));
  if (refresh_schedule_.lazy()) watcher_.Start(host_root_);
}

void CgroupSet::Resume(const Resumption& resumption) {
  kill_log_.Resume(resumption);
  resumed_ = resumption.open_runs;
}

void CgroupSet::Prepare(const Tick& tick, const NodeReading& node) {
  if (!refresh_schedule_.lazy()) return;
  network_.StartTick(tick.time.monotonic_ms, node.links);
  use_context_.counts_disk_bytes = CountsDiskBytes(mounts_);
  limit_tree_.StartTick();
  for (const auto& cgroup : discovery_.Refresh(true).started) {
    auto& run = prepared_[cgroup->serial] = std::make_unique<LiveRun>(cgroup, context_);
    // Where descriptors run short, these files must get them first.
    run->series.OpenSigns();
  }
  for (const auto& [serial, run] : prepared_) run->series.Prepare(tick);
}

Discovery::Changes CgroupSet::Discover() {
  watcher_.Poll();
  Discovery::Changes changes = discovery_.Refresh(refresh_schedule_.IsDue(0, kLongestUnreadMs));
  if (!std::exchange(has_ticked_, true)) {
    // The recording starts here, so nothing has come or gone during it.
    for (const auto& cgroup : std::exchange(changes.gone, {})) prepared_.erase(cgroup->serial);
    for (const auto& cgroup : changes.started) cgroup->is_new = false;
    changes.deleted.clear();
    live_ = std::exchange(prepared_, {});
    for (const auto& [serial, run] : live_) kill_counters_.Follow(run->series);
  }
  return changes;
}

void CgroupSet::Take(const Tick& tick, const NodeReading& node, PendingBatch& pending) {
  refresh_schedule_.StartTick(tick);
  const Discovery::Changes changes = Discover();
  limit_tree_.StartTick();
  network_.StartTick(tick.time.monotonic_ms, node.links);
  NoteHostGains(pending.batch.node_sample.value_or(Sample{}).amounts);
  use_context_.counts_disk_bytes = CountsDiskBytes(mounts_);
  use_context_.second_looks_left = tick.nominal_ms / kIntervalPerSecondLookMs;
  Batch& batch = pending.batch;
  EndedRuns ended;
  for (const auto& cgroup : changes.gone) End(cgroup->serial, tick, ended, batch);
  for (const auto& cgroup : changes.started) {
    auto& run = live_[cgroup->serial] = std::make_unique<LiveRun>(cgroup, context_);
    kill_counters_.Follow(run->series);
  }
  batch.containers.reserve(live_.size() + ended.size());
  std::vector<int64_t> vanished;
  for (const auto& [serial, run] : live_) {
    TakeOne(*run, tick, pending);
    if (run->samples == 0) vanished.push_back(serial);
  }
  for (const int64_t serial : vanished) End(serial, tick, ended, batch);
  EndResumed(ended);
  AddShortLived(changes.deleted, tick, ended);

  kill_attribution_.Attribute(tick, live_, ended, batch.events);
  for (const auto& [serial, run] : live_) CountKills(*run, batch);
  kill_counters_.FinishTick(ended, batch.events);
  kill_attribution_.NameVictims(batch.events);
  batch.kernel_log_sequence = kill_log_.sequence();
  for (EndedRun& run : ended) Bury(run, batch);
  ListProcesses(context_, tick, live_, batch);
}

void CgroupSet::NoteHostGains(const Amounts& node) {
  const std::optional<double> kills = node.Get(Metric::kOomKills);
  kill_counters_.StartTick(kills);
  use_context_.host_gains = node;
  // The host counts a kill a moment before the cgroup does, and a tick can fall between the two.
  const double previous_kills = std::exchange(previous_host_kills_, kills.value_or(0));
  if (kills) use_context_.host_gains.Set(Metric::kOomKills, *kills + previous_kills);
}

void CgroupSet::TakeOne(LiveRun& run, const Tick& tick, PendingBatch& pending) {
  CgroupSeries& series = run.series;
  Profile& profile = series.profile();
  std::optional<Sample> sample = series.Take(tick);
  run.place.reset();
  if (!sample) {
    if (run.samples > 0) pending.Add(profile, std::nullopt);
    return;
  }
  ++run.samples;
  if (run.is_yarn || vmem_of_all_) run.members.Measure(context_, series.cgroup(), *sample);
  if (run.is_yarn) {
    AddCrossings(run.members.Judge(*profile.limits(), tick.time), profile.identity()->container_id,
                 pending.batch);
  }
  run.place = pending.batch.containers.size();
  pending.Add(profile, sample);
  pending.batch.containers.back().is_being_set_up = series.is_being_set_up();
  if (std::optional<LookupRequest> request = profile.TakeLookupRequest())
    TellNamer(std::move(*request));
}

void CgroupSet::End(int64_t serial, const Tick& tick, EndedRuns& ended, Batch& batch) {
  const auto entry = live_.extract(serial);
  if (!entry) return;
  LiveRun& run = *entry.mapped();
  CgroupSeries& series = run.series;
  kill_counters_.Release(series);
  AddCrossings(run.members.Close(batch.time), series.profile().identity()->container_id, batch);
  using enum EndedRun::Origin;
  EndedRun::Origin origin = series.cgroup().recorded ? kSampled : kSuperseded;
  if (run.samples == 0) {
    origin = kUnsampled;
    series.profile().SetStart(tick.time.unix_ms);
  }
  const CgroupUse& use = series.use();
  const double fullness = Fullness(use.peak_bytes ? use.peak_bytes : use.usage_bytes,
                                   series.profile().kernel_limits().memory_bytes.in_effect);
  ended.push_back(
      {origin, std::move(series.profile()), series.MemoryFolder(), fullness, run.kills});
  ended.back().was_being_set_up =
      origin == kSampled && (run.samples == 1 || series.is_being_set_up());
}

void CgroupSet::EndResumed(EndedRuns& ended) {
  if (resumed_.empty()) return;
  std::map<std::string, LiveRun*> by_id;
  for (const auto& [serial, run] : live_) {
    by_id[run->series.profile().identity()->container_id] = run.get();
  }
  for (const OpenRun& open : std::exchange(resumed_, {})) {
    if (const auto live = by_id.find(open.container_id); live != by_id.end()) {
      live->second->is_resumed = true;
      continue;
    }
    Profile profile({.container_id = open.container_id, .pid = open.pid}, {});
    profile.SetKernelLimits(open.limits);
    ended.push_front({EndedRun::Origin::kResumed, std::move(profile), open.cgroup.substr(1)});
  }
}

// Each removal of a container's folder that no known run accounts for was a run of its own.
void CgroupSet::AddShortLived(const std::vector<Discovery::Claimed>& deleted, const Tick& tick,
                              EndedRuns& ended) {
  std::multiset<std::string> owed_earlier(removals_owed_.begin(), removals_owed_.end());
  std::multiset<std::string> owed;
  for (const EndedRun& run : ended) owed.insert(run.folder);
  // On v1 a container loses its folders one by one, and can be live with its memory folder gone.
  std::set<std::string> dying;
  if (!deleted.empty()) {
    for (const auto& [serial, run] : live_) {
      if (run->samples > 1 || !run->series.use().usage_bytes)
        dying.insert(run->series.MemoryFolder());
    }
  }
  size_t added = 0;
  for (const auto& [folder, classification] : deleted) {
    if (owed_earlier.extract(folder) || owed.extract(folder) || dying.contains(folder)) continue;
    if (++added > kMostShortLivedPerTick) break;
    const std::string key =
        fmt::format("{} tick {} {}", context_.boot_key, tick.time.boot_ms, added);
    ended.push_back(UnsampledRun(folder, classification, key, tick.time.unix_ms));
  }
  removals_owed_.assign(owed.begin(), owed.end());
}

// Puts the deaths in place of the kernel's count of processes, and tells whether the run lives on.
void CgroupSet::CountKills(LiveRun& run, Batch& batch) {
  Observation* observation = run.place ? &batch.containers[*run.place] : nullptr;
  if (observation == nullptr || !observation->sample) return;
  Amounts& amounts = observation->sample->amounts;
  KillHistory& kills = run.kills;
  const std::optional<double> gained = amounts.Get(Metric::kOomKills);
  const CgroupUse& use = run.series.use();
  // A zombie counts as a task, but has no memory.
  const bool is_alive = use.pids != 0 && use.anon_bytes != 0;
  if (kills.latest && is_alive) {
    const int64_t killed_ms = kills.latest->unix_ms.value_or(batch.time.unix_ms);
    const bool had_time_to_die = batch.time.unix_ms - killed_ms > kLongestDyingMs;
    if (!kills.is_of_this_tick || (had_time_to_die && !kills.latest->is_fatal)) {
      kills.latest.reset();
      kills.survived_one = true;
    }
  }
  kill_counters_.Observe(run, static_cast<int64_t>(gained.value_or(0)), batch.events);
  if (gained || kills.uncounted > 0) {
    amounts.Set(Metric::kOomKills, static_cast<double>(std::exchange(kills.uncounted, 0)));
  }
  // A count with no event behind it is from before the recording.
  if (is_alive && !kills.latest && use.oom_kills > 0) kills.survived_one = true;
  kills.is_of_this_tick = false;
  observation->survived_oom_kill = kills.survived_one;
}

void CgroupSet::Bury(EndedRun& run, Batch& batch) {
  const Ending ending = EndingOf(run);
  if (run.origin == EndedRun::Origin::kResumed) {
    if (ending.oom_killed) batch.containers.push_back({run.profile.identity(), {}, {}, ending});
    // Only Kubernetes gives each run an id of its own. Another runtime's files may be those of a
    // later run by now.
    const std::optional<Discovery::Claimed> claimed = discovery_.ContainerAt(run.folder);
    if (claimed && claimed->classification.description.runtime == "kubernetes") {
      const std::string& container_id = run.profile.identity()->container_id;
      TellNamer({.container_id = container_id,
                 .from_path = claimed->classification.description,
                 .cgroup = "/" + run.folder,
                 .ended = true});
      recently_exited_.AwaitEnding(container_id, batch);
    }
    return;
  }
  LookupRequest request = run.profile.CurrentLookupRequest();
  request.ended = true;
  TellNamer(std::move(request));
  Observation& last = recently_exited_.Add(std::move(run.profile), ending, batch);
  last.died_unsampled = run.origin == EndedRun::Origin::kUnsampled;
  last.is_being_set_up = run.was_being_set_up;
}

void CgroupSet::TellNamer(LookupRequest request) {
  request.cpu_weight_is_shares = mounts_.IndexOf(Controller::kCpu).has_value();
  namer_.Watch(std::move(request));
}

std::string CgroupSet::HolderOf(std::string_view membership) const {
  const FoundCgroup* holder = discovery_.HolderOf(membership);
  const auto found = holder == nullptr ? live_.end() : live_.find(holder->serial);
  return found == live_.end() ? "" : found->second->series.profile().identity()->container_id;
}

std::map<std::string, std::string> CgroupSet::OfYarn() const {
  std::map<std::string, std::string> ids;
  for (const auto& [serial, run] : live_) {
    if (!run->is_yarn) continue;
    const CgroupSeries& series = run->series;
    ids.emplace(LeafOf(series.cgroup().path), series.profile().identity()->container_id);
  }
  return ids;
}

std::vector<OpenRun> CgroupSet::OpenRuns() const {
  std::vector<OpenRun> runs;
  runs.reserve(live_.size());
  for (const auto& [serial, run] : live_) {
    const Profile& profile = run->series.profile();
    const Identity& identity = *profile.identity();
    runs.push_back({identity.container_id, identity.cgroup, identity.pid, profile.kernel_limits()});
  }
  return runs;
}

}  // namespace headroom
