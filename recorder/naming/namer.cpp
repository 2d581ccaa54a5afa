#include "recorder/naming/namer.h"

#include <algorithm>

#include "recorder/naming/lookout.h"
#include "recorder/naming/node_manager.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/resource_manager.h"
#include "recorder/naming/worker.h"
#include "schema/model/time.h"

namespace headroom {

struct Namer::Lane {
  Lane(const Directory& host_root, const std::shared_ptr<Bulletins>& bulletins)
      : lookout(std::make_shared<Lookout>(host_root, bulletins)),
        worker(std::bind_front(&Lookout::Step, lookout)) {}

  std::shared_ptr<Lookout> lookout;
  Worker worker;
  bool has_news = false;
};

Namer::Namer(const Directory& host_root, const NamingOptions& options)
    : bulletins_(std::make_shared<Bulletins>()),
      system_(std::make_unique<Lane>(host_root, bulletins_)),
      users_(std::make_unique<Lane>(host_root, bulletins_)) {
  if (!options.kubernetes_pods.empty()) FollowPodList(options.kubernetes_pods);
  if (!options.yarn_resource_managers.empty()) {
    FollowResourceManagers(options.yarn_resource_managers);
  }
  if (options.yarn_node_manager) FollowNodeManager(*options.yarn_node_manager);
  for (Worker* worker : {pod_list_.get(), resource_manager_.get(), node_manager_.get()}) {
    if (worker != nullptr) worker->Wake();
  }
}

std::function<void()> Namer::LanesWaker() const {
  return [wake_system = system_->worker.Waker(), wake_users = users_->worker.Waker()] {
    wake_system();
    wake_users();
  };
}

void Namer::FollowPodList(const std::filesystem::path& path) {
  pod_list_ = std::make_unique<Worker>(
      [file = std::make_shared<PodListFile>(path), bulletins = bulletins_, wake = LanesWaker()](
          int64_t /*now_ms*/, const std::stop_token& /*stop*/) {
        if (std::optional<PodList> pods = file->ReadIfChanged()) {
          bulletins->pods.Set(std::move(*pods));
          wake();
        }
        return kSecondMs;
      });
}

void Namer::FollowResourceManagers(const std::vector<ServerUrl>& urls) {
  resource_manager_ =
      std::make_unique<Worker>([server = std::make_shared<ResourceManager>(urls),
                                bulletins = bulletins_, lookout = system_->lookout,
                                wake = LanesWaker()](int64_t now_ms, const std::stop_token& stop) {
        const int64_t pause_ms = server->Poll(lookout->Applications(),
                                              bulletins->node_manager.Get()->node_id, now_ms, stop);
        if (bulletins->resource_manager.SetIfChanged(server->view())) wake();
        // New applications and the node's id arrive unannounced.
        return std::min(pause_ms, kSecondMs / 4);
      });
}

void Namer::FollowNodeManager(const ServerUrl& url) {
  node_manager_ =
      std::make_unique<Worker>([server = std::make_shared<NodeManager>(url), bulletins = bulletins_,
                                wake = LanesWaker()](int64_t now_ms, const std::stop_token& stop) {
        const int64_t pause_ms = server->Poll(now_ms, stop);
        if (bulletins->node_manager.SetIfChanged(server->view())) wake();
        return pause_ms;
      });
}

Namer::~Namer() = default;

void Namer::Watch(Sighting sighting) {
  if (!Lookout::HasWorkFor(sighting)) return;
  const bool of_user = UidInPath(sighting.cgroup) && sighting.from_path.runtime != "yarn";
  Lane& lane = of_user ? *users_ : *system_;
  lane.lookout->Post(std::move(sighting));
  lane.worker.Wake();
  lane.has_news = true;
}

void Namer::AwaitFirstLooks(int64_t timeout_ms) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms);
  if (pod_list_ && !std::exchange(has_awaited_pod_list_, true)) pod_list_->AwaitSteps(deadline);
  for (Lane* lane : {system_.get(), users_.get()}) {
    if (std::exchange(lane->has_news, false)) lane->worker.AwaitSteps(deadline);
  }
}

std::vector<std::pair<std::string, Description>> Namer::TakeUpdates() {
  std::vector<std::pair<std::string, Description>> updates;
  for (const Lane* lane : {system_.get(), users_.get()}) {
    for (auto& [container_id, description] : lane->lookout->TakeUpdates()) {
      updates.emplace_back(container_id, std::move(description));
    }
  }
  return updates;
}

NodeGrant Namer::node_grant() const {
  NodeGrant grant = bulletins_->node_manager.Get()->grant;
  grant.partition = bulletins_->resource_manager.Get()->partition;
  return grant;
}

}  // namespace headroom
