#include "recorder/naming/namer.h"

#include <algorithm>

#include "recorder/naming/kubelet.h"
#include "recorder/naming/kubepods.h"
#include "recorder/naming/kubernetes.h"
#include "recorder/naming/kubernetes_api.h"
#include "recorder/naming/node_manager.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/pod_list.h"
#include "recorder/naming/pod_publisher.h"
#include "recorder/naming/resolver.h"
#include "recorder/naming/resource_manager.h"
#include "recorder/naming/runtime.h"
#include "recorder/naming/slurm_job_file.h"
#include "recorder/naming/worker.h"
#include "schema/model/time.h"

namespace headroom {

struct Namer::Lane {
  Lane(const Directory& host_root, const std::shared_ptr<Snapshots>& snapshots)
      : resolver(std::make_shared<Resolver>(host_root, snapshots)),
        worker(std::bind_front(&Resolver::Step, resolver)) {}

  std::shared_ptr<Resolver> resolver;
  Worker worker;
  bool has_news = false;
};

Namer::Namer(const Directory& host_root, const std::string& node_name, const NamingOptions& options)
    : snapshots_(std::make_shared<Snapshots>()),
      system_(std::make_unique<Lane>(host_root, snapshots_)),
      users_(std::make_unique<Lane>(host_root, snapshots_)),
      kubelet_(std::make_unique<Worker>(FollowKubelet(host_root, snapshots_, LanesWaker()))) {
  snapshots_->node_name.Set(node_name);
  FollowPods(options);
  if (!options.slurm_jobs.empty()) {
    slurm_jobs_ =
        std::make_unique<Worker>(FollowSlurmJobs(options.slurm_jobs, snapshots_, LanesWaker()));
  }
  if (!options.yarn_resource_managers.empty()) {
    FollowResourceManagers(options.yarn_resource_managers);
  }
  if (options.yarn_node_manager) FollowNodeManager(*options.yarn_node_manager);
  for (Worker* worker :
       {pod_list_.get(), slurm_jobs_.get(), resource_manager_.get(), node_manager_.get()}) {
    if (worker != nullptr) worker->Wake();
  }
  if (pod_list_ || Kubepods::Find(host_root)) {
    // So that the first tick already has the node's allocatable, and not the machine's size.
    kubelet_->Wake();
    kubelet_->AwaitSteps(std::chrono::steady_clock::now() + std::chrono::milliseconds(200));
  }
}

std::function<void()> Namer::LanesWaker() const {
  return [wake_system = system_->worker.Waker(), wake_users = users_->worker.Waker()] {
    wake_system();
    wake_users();
  };
}

void Namer::FollowPods(const NamingOptions& options) {
  const auto wake = [wake_lanes = LanesWaker(), wake_kubelet = kubelet_->Waker()] {
    wake_kubelet();
    wake_lanes();
  };
  if (options.kubernetes_api) {
    pod_list_ =
        std::make_unique<Worker>(FollowKubernetesApi(*options.kubernetes_api, snapshots_, wake));
  } else if (!options.kubernetes_pods.empty()) {
    pod_list_ = std::make_unique<Worker>(
        [file = PodListFile(options.kubernetes_pods), publisher = PodPublisher(snapshots_, wake)](
            int64_t /*now_ms*/, const std::stop_token& /*stop*/) mutable {
          if (std::optional<PodList> pods = file.ReadIfChanged())
            publisher.Replace(std::move(*pods));
          return kSecondMs;
        });
  }
}

void Namer::FollowResourceManagers(const std::vector<ServerUrl>& urls) {
  resource_manager_ =
      std::make_unique<Worker>([server = std::make_shared<ResourceManager>(urls),
                                snapshots = snapshots_, resolver = system_->resolver,
                                wake = LanesWaker()](int64_t now_ms, const std::stop_token& stop) {
        const int64_t pause_ms = server->Poll(resolver->Workloads("yarn"),
                                              snapshots->node_manager.Get()->node_id, now_ms, stop);
        if (snapshots->resource_manager.SetIfChanged(server->view())) wake();
        // New applications and the node's id arrive unannounced.
        return std::min(pause_ms, kSecondMs / 4);
      });
}

void Namer::FollowNodeManager(const ServerUrl& url) {
  node_manager_ =
      std::make_unique<Worker>([server = std::make_shared<NodeManager>(url), snapshots = snapshots_,
                                wake = LanesWaker()](int64_t now_ms, const std::stop_token& stop) {
        const int64_t pause_ms = server->Poll(now_ms, stop);
        if (snapshots->node_manager.SetIfChanged(server->view())) wake();
        return pause_ms;
      });
}

Namer::~Namer() = default;

void Namer::Watch(LookupRequest request) {
  if (!Resolver::HasWorkFor(request)) return;
  const bool of_user =
      UidInPath(request.cgroup) && RuntimeNamed(request.from_path.runtime).reads_home_folders;
  if (request.from_path.runtime == kKubernetesRuntime.name) {
    kubelet_->Wake();
    has_pod_news_ = true;
  }
  Lane& lane = of_user ? *users_ : *system_;
  lane.resolver->Post(std::move(request));
  lane.worker.Wake();
  lane.has_news = true;
}

void Namer::AwaitFirstLooks(int64_t timeout_ms) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms);
  if (pod_list_ && !std::exchange(has_awaited_pod_list_, true)) pod_list_->AwaitSteps(deadline);
  if (std::exchange(has_pod_news_, false)) kubelet_->AwaitSteps(deadline);
  for (Lane* lane : {system_.get(), users_.get()}) {
    if (std::exchange(lane->has_news, false)) lane->worker.AwaitSteps(deadline);
  }
}

std::vector<std::pair<std::string, Description>> Namer::TakeUpdates() {
  std::vector<std::pair<std::string, Description>> updates;
  for (const Lane* lane : {system_.get(), users_.get()}) {
    for (auto& [container_id, description] : lane->resolver->TakeUpdates()) {
      updates.emplace_back(container_id, std::move(description));
    }
  }
  return updates;
}

std::shared_ptr<const std::vector<Reservation>> Namer::reservations() const {
  return snapshots_->reservations.Get();
}

std::vector<FinishedRun> Namer::TakeFinishedRuns() {
  constexpr size_t kMostPerTick = 1000;
  return snapshots_->finished_runs.Take(kMostPerTick);
}

NodeGrant Namer::node_grant() const {
  if (!node_manager_ && !resource_manager_) return *snapshots_->allocatable.Get();
  NodeGrant grant = snapshots_->node_manager.Get()->grant;
  grant.partition = snapshots_->resource_manager.Get()->partition;
  return grant;
}

}  // namespace headroom
