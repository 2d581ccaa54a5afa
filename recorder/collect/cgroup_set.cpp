#include "recorder/collect/cgroup_set.h"

#include <algorithm>

#include "schema/model/error.h"

namespace headroom {

CgroupSet::CgroupSet(const CollectorOptions& options, const std::string& boot_key, DiskStack& disks,
                     Namer& namer, Departures& departures)
    : host_root_(options.host_root),
      vmem_of_all_(options.vmem),
      namer_(namer),
      departures_(departures),
      budget_{RaiseDescriptorLimit() - kReservedDescriptors},
      mounts_(host_root_),
      rota_(options.thrifty.value_or(
          std::ranges::all_of(mounts_.hierarchies(), &Hierarchy::is_kernel))),
      discovery_(mounts_, watcher_, options),
      limit_tree_(budget_),
      network_(host_root_),
      context_{.mounts = mounts_,
               .discovery = discovery_,
               .budget = budget_,
               .watcher = watcher_,
               .rota = rota_,
               .limit_tree = limit_tree_,
               .network = network_,
               .disks = disks,
               .proc = host_root_.Below("proc"),
               .boot_key = boot_key,
               .proc_is_kernel = host_root_.Below("proc").IsKernelFilesystem()},
      oom_witness_(mounts_, budget_) {
  if (mounts_.hierarchies().empty()) throw Error(NoCgroupsMessage(options.host_root));
  if (rota_.thrifty()) watcher_.Start(host_root_);
}

void CgroupSet::Take(const Tick& tick, Roll& roll) {
  rota_.StartTick(tick);
  watcher_.Poll();
  const Discovery::Changes changes = discovery_.Refresh(rota_.IsDue(0, kLongestUnreadMs));
  limit_tree_.StartTick();
  network_.StartTick(tick.time.monotonic_ms);
  NoteHostGains(roll.batch.node_sample.value_or(Sample{}).amounts);
  context_.counts_disk_bytes = CountsDiskBytes(mounts_);
  std::vector<std::unique_ptr<Tracked>> gone;
  gone.reserve(changes.gone.size());
  for (const auto& cgroup : changes.gone) {
    gone.push_back(std::move(tracked_.extract(cgroup->serial).mapped()));
  }
  for (const auto& cgroup : changes.started) {
    auto& tracked = tracked_[cgroup->serial] = std::make_unique<Tracked>(cgroup, context_);
    oom_witness_.Follow(tracked->series);
  }
  roll.batch.containers.reserve(tracked_.size() + gone.size());
  for (const auto& [serial, tracked] : tracked_) TakeOne(*tracked, tick, roll);
  Bury(gone, roll.batch);
}

void CgroupSet::NoteHostGains(const Amounts& node) {
  const std::optional<double> kills = node.Get(Metric::kOomKills);
  oom_witness_.StartTick(kills);
  context_.host_gains = node;
  // The host counts a kill a moment before the cgroup does, and a tick can fall between the two.
  const double previous_kills = std::exchange(previous_host_kills_, kills.value_or(0));
  if (kills) context_.host_gains.Set(Metric::kOomKills, *kills + previous_kills);
}

void CgroupSet::TakeOne(Tracked& tracked, const Tick& tick, Roll& roll) {
  CgroupSeries& series = tracked.series;
  Profile& profile = series.profile();
  std::optional<Sample> sample = series.Take(tick);
  if (!sample) {
    if (tracked.sampled) roll.Add(profile, std::nullopt);
    return;
  }
  tracked.sampled = true;
  if (tracked.is_yarn || vmem_of_all_) tracked.members.Measure(context_, series.cgroup(), *sample);
  if (tracked.is_yarn) {
    AddCrossings(tracked.members.Judge(*profile.limits(), tick.time),
                 profile.identity()->container_id, roll.batch);
  }
  roll.Add(profile, sample);
  oom_witness_.Observe(series, *sample, roll.batch.events);
  if (sample->amounts.Get(Metric::kOomKills) > 0) {
    tracked.oom_reported = true;
    tracked.lively_ticks_since_oom_kill = 0;
  } else if (tracked.lively_ticks_since_oom_kill && series.use().pids != 0 &&
             series.use().anon_bytes != 0) {
    // A zombie counts as a task, but has no memory.
    ++*tracked.lively_ticks_since_oom_kill;
  }
  if (std::optional<Sighting> sighting = profile.TakeSighting()) TellNamer(std::move(*sighting));
}

void CgroupSet::Bury(const std::vector<std::unique_ptr<Tracked>>& gone, Batch& batch) {
  std::vector<Vanished> vanished;
  std::map<std::string, Tracked*> by_id;
  for (const std::unique_ptr<Tracked>& tracked : gone) {
    Vanished released = oom_witness_.Release(tracked->series);
    if (!tracked->sampled) continue;
    by_id[released.identity->container_id] = tracked.get();
    vanished.push_back(std::move(released));
  }
  oom_witness_.FinishTick(vanished, batch.events);
  for (const Vanished& each : vanished) {
    Tracked& tracked = *by_id.at(each.identity->container_id);
    AddCrossings(tracked.members.Close(batch.time), each.identity->container_id, batch);
    Sighting sighting = tracked.series.profile().CurrentSighting();
    sighting.ended = true;
    TellNamer(std::move(sighting));
    const bool inferred = each.inferred_kills > 0;
    departures_.Add(std::move(tracked.series.profile()),
                    {.oom_killed = inferred || tracked.lively_ticks_since_oom_kill == 0,
                     .unsampled_oom_kills = each.inferred_kills},
                    inferred || tracked.oom_reported, batch);
  }
}

void CgroupSet::TellNamer(Sighting sighting) {
  sighting.cpu_weight_is_shares = mounts_.IndexOf(Controller::kCpu).has_value();
  namer_.Watch(std::move(sighting));
}

std::string CgroupSet::HolderOf(std::string_view membership) const {
  const FoundCgroup* holder = discovery_.HolderOf(membership);
  const auto found = holder == nullptr ? tracked_.end() : tracked_.find(holder->serial);
  return found == tracked_.end() ? "" : found->second->series.profile().identity()->container_id;
}

std::map<std::string, std::string> CgroupSet::OfYarn() const {
  std::map<std::string, std::string> ids;
  for (const auto& [serial, tracked] : tracked_) {
    if (!tracked->is_yarn) continue;
    const CgroupSeries& series = tracked->series;
    ids.emplace(LeafOf(series.cgroup().path), series.profile().identity()->container_id);
  }
  return ids;
}

}  // namespace headroom
