#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "recorder/naming/description.h"
#include "recorder/naming/options.h"
#include "recorder/os/directory.h"

namespace headroom {

struct Snapshots;
class Worker;

// Looks containers up away from the sampling path. Only the collector's thread calls it, and no
// call but AwaitFirstLooks waits for a file or a server.
class Namer {
 public:
  Namer(const Directory& host_root, const std::string& node_name, const NamingOptions& options);
  Namer(const Namer&) = delete;
  Namer& operator=(const Namer&) = delete;
  ~Namer();

  // A new container, or one whose pid or limits changed, or that ended. After its end it is looked
  // up until its exit code is known or kLastWordMs is over, and then forgotten.
  void Watch(LookupRequest request);
  // Returns once every new container has been tried once in local files, or after the timeout.
  void AwaitFirstLooks(int64_t timeout_ms);
  // The whole new description, by container_id, of each that changed since the last call.
  std::vector<std::pair<std::string, Description>> TakeUpdates();
  [[nodiscard]] NodeGrant node_grant() const;
  // Each pod's whole request. A new pointer means a new list.
  [[nodiscard]] std::shared_ptr<const std::vector<Reservation>> reservations() const;
  // The runs that schedulers have listed as over since the last call; a bounded number a call.
  std::vector<FinishedRun> TakeFinishedRuns();

 private:
  struct Lane;

  [[nodiscard]] std::function<void()> LanesWaker() const;
  void FollowPods(const NamingOptions& options);
  void FollowResourceManagers(const std::vector<ServerUrl>& urls);
  void FollowNodeManager(const ServerUrl& url);

  std::shared_ptr<Snapshots> snapshots_;
  std::unique_ptr<Lane> system_;
  // Home folders may be on a file server that hangs, which must not hold up the other containers.
  std::unique_ptr<Lane> users_;
  // Each slow source has a thread of its own, if it was asked for.
  std::unique_ptr<Worker> kubelet_;
  std::unique_ptr<Worker> pod_list_;
  std::unique_ptr<Worker> slurm_jobs_;
  std::unique_ptr<Worker> resource_manager_;
  std::unique_ptr<Worker> node_manager_;
  bool has_awaited_pod_list_ = false;
  bool has_pod_news_ = false;
};

}  // namespace headroom
