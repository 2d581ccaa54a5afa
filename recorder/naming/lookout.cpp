#include "recorder/naming/lookout.h"

#include <algorithm>
#include <utility>

#include "recorder/naming/docker.h"
#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr int64_t kFirstRetryMs = 50;
constexpr int64_t kRefreshMs = 30 * kSecondMs;
// So that a new container does not wait behind thousands of refreshes.
constexpr int kLooksPerStep = 32;
// Reached only while a file system hangs.
constexpr size_t kMostPosted = 100'000;

}  // namespace

bool Lookout::HasWorkFor(const Sighting& sighting) {
  const std::string& runtime = sighting.from_path.runtime;
  return runtime == "docker" || runtime == "oci" || UidInPath(sighting.cgroup);
}

NextLook Lookout::AskRuntime(Dossier& dossier) {
  const std::string& runtime = dossier.sighting.from_path.runtime;
  if (runtime == "docker" || runtime == "oci") return LookUpDocker(files_, dossier);
  return NextLook::kNever;
}

void Lookout::Post(Sighting sighting) {
  const std::string container_id = sighting.container_id;
  const std::scoped_lock lock(mutex_);
  if (posted_.size() < kMostPosted) posted_.insert_or_assign(container_id, std::move(sighting));
}

std::map<std::string, Description> Lookout::TakeUpdates() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(updates_, {});
}

int64_t Lookout::Step(int64_t now_ms, const std::stop_token& stop) {
  std::map<std::string, Sighting> posted;
  {
    const std::scoped_lock lock(mutex_);
    posted.swap(posted_);
  }
  for (auto& [container_id, sighting] : posted) {
    if (stop.stop_requested()) return 0;
    Admit(std::move(sighting), now_ms);
  }
  for (int looks = 0; !agenda_.empty(); ++looks) {
    const auto [due_ms, container_id] = *agenda_.begin();
    if (due_ms > now_ms || looks == kLooksPerStep) return std::max<int64_t>(due_ms - now_ms, 0);
    Watched& watched = watched_.at(container_id);
    if (watched.forget_ms && *watched.forget_ms <= now_ms) {
      Schedule(watched, std::nullopt);
      watched_.erase(container_id);
    } else {
      Look(watched, now_ms);
    }
  }
  return kHourMs;
}

void Lookout::Admit(Sighting sighting, int64_t now_ms) {
  const auto [place, is_new] = watched_.try_emplace(sighting.container_id);
  Watched& watched = place->second;
  if (is_new) watched.told = watched.dossier.description = sighting.from_path;
  if (sighting.ended) watched.forget_ms = now_ms + kLastWordMs;
  watched.dossier.sighting = std::move(sighting);
  watched.pause_ms = 0;
  Look(watched, now_ms);
}

void Lookout::Look(Watched& watched, int64_t now_ms) {
  // Scheduled first, so that a look that throws is neither lost nor repeated at once.
  watched.pause_ms = std::clamp(watched.pause_ms * 2, kFirstRetryMs, kRefreshMs);
  Schedule(watched, std::min(now_ms + watched.pause_ms, watched.forget_ms.value_or(INT64_MAX)));
  const NextLook next = AskRuntime(watched.dossier);
  Tell(watched);
  if (next == NextLook::kNever || (watched.forget_ms && watched.told.exit_code)) {
    Schedule(watched, watched.forget_ms);
  } else if (next == NextLook::kLater && !watched.forget_ms) {
    Schedule(watched, now_ms + kRefreshMs);
  }
}

void Lookout::Tell(Watched& watched) {
  const Sighting& sighting = watched.dossier.sighting;
  Description description = watched.dossier.description;
  if (const std::optional<int64_t> uid = UidInPath(sighting.cgroup)) {
    const std::string user = files_.UserName(*uid);
    description.labels["user"] = user;
    // Each user has names of their own, as a namespace has.
    if (description.runtime != "slurm" && description.runtime != "kubernetes") {
      description.workload =
          ChildOf(user, description.workload.empty() ? description.name : description.workload);
    }
  }
  // A runtime may know of the end before the collector does, which would take no notice yet.
  if (!sighting.ended) {
    description.exit_code.reset();
    description.oom_killed = false;
  }
  if (description == watched.told) return;
  watched.told = description;
  const std::scoped_lock lock(mutex_);
  updates_.insert_or_assign(sighting.container_id, std::move(description));
}

void Lookout::Schedule(Watched& watched, std::optional<int64_t> due_ms) {
  const std::string& container_id = watched.dossier.sighting.container_id;
  if (watched.due_ms) agenda_.erase({*watched.due_ms, container_id});
  watched.due_ms = due_ms;
  if (due_ms) agenda_.emplace(*due_ms, container_id);
}

}  // namespace headroom
