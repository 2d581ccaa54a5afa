#include "recorder/naming/resolver.h"

#include <algorithm>
#include <utility>

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr int64_t kFirstRetryMs = 50;
constexpr int64_t kRefreshMs = 30 * kSecondMs;
// The kubelet may remove a dead container's files seconds after they got its exit code.
constexpr int64_t kEndedRefreshMs = 2 * kSecondMs;
// So that a new container does not wait behind thousands of refreshes.
constexpr int kLooksPerStep = 32;
// Reached only while a file system hangs.
constexpr size_t kMostPosted = 100'000;

}  // namespace

bool Resolver::HasWorkFor(const LookupRequest& request) {
  const std::string& runtime = request.from_path.runtime;
  return RuntimeNamed(runtime).look_up != nullptr ||
         (runtime != "cgroup" && UidInPath(request.cgroup));
}

std::set<std::string> Resolver::Workloads(const std::string& runtime) {
  const std::scoped_lock lock(mutex_);
  const std::multiset<std::string>& workloads = workloads_by_runtime_[runtime];
  return {workloads.begin(), workloads.end()};
}

void Resolver::Post(LookupRequest request) {
  const std::string container_id = request.container_id;
  const std::scoped_lock lock(mutex_);
  if (posted_.size() < kMostPosted) posted_.insert_or_assign(container_id, std::move(request));
}

std::map<std::string, Description> Resolver::TakeUpdates() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(updates_, {});
}

int64_t Resolver::Step(int64_t now_ms, const std::stop_token& stop) {
  FollowSnapshots(now_ms, stop);
  std::map<std::string, LookupRequest> posted;
  {
    const std::scoped_lock lock(mutex_);
    posted.swap(posted_);
  }
  for (auto& [container_id, request] : posted) {
    if (stop.stop_requested()) return 0;
    Admit(std::move(request), now_ms);
  }
  for (int looks = 0; !agenda_.empty(); ++looks) {
    const auto [due_ms, container_id] = *agenda_.begin();
    if (due_ms > now_ms || looks == kLooksPerStep) return std::max<int64_t>(due_ms - now_ms, 0);
    Watched& watched = watched_.at(container_id);
    if (watched.forget_ms && *watched.forget_ms <= now_ms) {
      Forget(watched);
    } else {
      Look(watched, now_ms);
    }
  }
  return kHourMs;
}

void Resolver::FollowSnapshots(int64_t now_ms, const std::stop_token& stop) {
  for (auto& [runtime, version] : versions_) {
    const int64_t latest = runtime->snapshots_version(*snapshots_);
    if (std::exchange(version, latest) == latest) continue;
    for (auto& [container_id, watched] : watched_) {
      if (stop.stop_requested()) return;
      if (watched.runtime == runtime) Look(watched, now_ms);
    }
  }
}

void Resolver::Forget(Watched& watched) {
  Schedule(watched, std::nullopt);
  const LookupRequest request = std::move(watched.state.request);
  watched_.erase(request.container_id);
  const std::scoped_lock lock(mutex_);
  std::multiset<std::string>& workloads = workloads_by_runtime_[request.from_path.runtime];
  workloads.extract(request.from_path.workload);
}

void Resolver::Admit(LookupRequest request, int64_t now_ms) {
  const auto [place, is_new] = watched_.try_emplace(request.container_id);
  Watched& watched = place->second;
  if (is_new) {
    const Description& from_path = request.from_path;
    watched.told = watched.state.description = from_path;
    watched.runtime = &RuntimeNamed(from_path.runtime);
    if (const auto version = watched.runtime->snapshots_version) {
      versions_.try_emplace(watched.runtime, version(*snapshots_));
    }
    const std::scoped_lock lock(mutex_);
    workloads_by_runtime_[from_path.runtime].insert(from_path.workload);
  }
  if (request.ended) watched.forget_ms = now_ms + kLastWordMs;
  watched.state.request = std::move(request);
  watched.pause_ms = 0;
  Look(watched, now_ms);
}

void Resolver::Look(Watched& watched, int64_t now_ms) {
  // Scheduled first, so that a look that throws is neither lost nor repeated at once.
  watched.pause_ms = std::clamp(watched.pause_ms * 2, kFirstRetryMs,
                                watched.forget_ms ? kEndedRefreshMs : kRefreshMs);
  Schedule(watched, std::min(now_ms + watched.pause_ms, watched.forget_ms.value_or(INT64_MAX)));
  const auto look_up = watched.runtime->look_up;
  const NextLook next =
      look_up != nullptr ? look_up(files_, *snapshots_, watched.state) : NextLook::kNever;
  Tell(watched);
  if (next == NextLook::kNever || (watched.forget_ms && watched.told.exit_code)) {
    Schedule(watched, watched.forget_ms);
  } else if (next == NextLook::kLater && !watched.forget_ms) {
    Schedule(watched, now_ms + kRefreshMs);
  }
}

void Resolver::Tell(Watched& watched) {
  const LookupRequest& request = watched.state.request;
  Description description = watched.state.description;
  if (const std::optional<int64_t> uid = UidInPath(request.cgroup)) {
    const std::string user = files_.UserName(*uid);
    if (watched.runtime->has_unique_workloads) {
      // A scheduler also knows the users who are not in etc/passwd.
      description.labels.try_emplace("user", user);
    } else {
      description.labels["user"] = user;
      description.workload =
          ChildOf(user, description.workload.empty() ? description.name : description.workload);
    }
  }
  // A runtime may know of the end before the collector does, which would take no notice yet.
  if (!request.ended) {
    description.exit_code.reset();
    description.oom_killed = false;
    description.end_reason = EndReason::kUnknown;
    description.end_message.clear();
    description.exited_ms.reset();
  }
  if (description == watched.told) return;
  watched.told = description;
  const std::scoped_lock lock(mutex_);
  updates_.insert_or_assign(request.container_id, std::move(description));
}

void Resolver::Schedule(Watched& watched, std::optional<int64_t> due_ms) {
  const std::string& container_id = watched.state.request.container_id;
  if (watched.due_ms) agenda_.erase({*watched.due_ms, container_id});
  watched.due_ms = due_ms;
  if (due_ms) agenda_.emplace(*due_ms, container_id);
}

}  // namespace headroom
