#include "recorder/naming/namer.h"

#include "recorder/naming/lookout.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/worker.h"

namespace headroom {

struct Namer::Lane {
  explicit Lane(const Directory& host_root)
      : lookout(std::make_shared<Lookout>(host_root)),
        worker(std::bind_front(&Lookout::Step, lookout)) {}

  std::shared_ptr<Lookout> lookout;
  Worker worker;
  bool has_news = false;
};

Namer::Namer(const Directory& host_root, const NamingOptions& /*options*/)
    : system_(std::make_unique<Lane>(host_root)), users_(std::make_unique<Lane>(host_root)) {}

Namer::~Namer() = default;

void Namer::Watch(Sighting sighting) {
  if (!Lookout::HasWorkFor(sighting)) return;
  Lane& lane = UidInPath(sighting.cgroup) ? *users_ : *system_;
  lane.lookout->Post(std::move(sighting));
  lane.worker.Wake();
  lane.has_news = true;
}

void Namer::AwaitFirstLooks(int64_t timeout_ms) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms);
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

NodeGrant Namer::node_grant() const { return {}; }

}  // namespace headroom
