#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "recorder/naming/host_files.h"
#include "recorder/naming/resolver_state.h"
#include "recorder/naming/runtime.h"
#include "recorder/naming/snapshots.h"

namespace headroom {

// Decides when each container is looked up, and does it. Step and watched are for one thread,
// and the rest for any.
class Resolver {
 public:
  explicit Resolver(Directory host_root,
                    std::shared_ptr<Snapshots> snapshots = std::make_shared<Snapshots>())
      : files_(std::move(host_root)), snapshots_(std::move(snapshots)) {}

  // Whether there can be more to a container than its path says.
  static bool HasWorkFor(const LookupRequest& request);

  void Post(LookupRequest request);
  std::map<std::string, Description> TakeUpdates();
  // The workloads, as their paths tell them, of a runtime's containers that it watches.
  std::set<std::string> Workloads(const std::string& runtime);

  // Looks up all that was posted and some of what is due. Returns the time until more is due.
  int64_t Step(int64_t now_ms, const std::stop_token& stop = {});
  [[nodiscard]] size_t watched() const { return watched_.size(); }

 private:
  struct Watched {
    const Runtime* runtime = nullptr;
    ResolverState state;
    Description told;
    int64_t pause_ms = 0;
    std::optional<int64_t> due_ms;
    std::optional<int64_t> forget_ms;
  };

  void FollowSnapshots(int64_t now_ms, const std::stop_token& stop);
  void Forget(Watched& watched);
  void Admit(LookupRequest request, int64_t now_ms);
  void Look(Watched& watched, int64_t now_ms);
  void Tell(Watched& watched);
  void Schedule(Watched& watched, std::optional<int64_t> due_ms);

  HostFiles files_;
  std::shared_ptr<Snapshots> snapshots_;
  // Of the snapshots that each runtime's containers were last looked up in.
  std::map<const Runtime*, int64_t> versions_;
  std::map<std::string, Watched> watched_;
  std::set<std::pair<int64_t, std::string>> agenda_;

  std::mutex mutex_;  // For these three.
  std::map<std::string, std::multiset<std::string>> workloads_by_runtime_;
  std::map<std::string, LookupRequest> posted_;
  std::map<std::string, Description> updates_;
};

}  // namespace headroom
