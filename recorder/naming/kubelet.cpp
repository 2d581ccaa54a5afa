#include "recorder/naming/kubelet.h"

#include "recorder/naming/cri_files.h"
#include "recorder/naming/host_files.h"
#include "recorder/naming/kubepods.h"
#include "recorder/naming/snapshots.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr int64_t kKubeletRefreshMs = 5 * kSecondMs;

Reservation ReservationOf(const Pod& pod) {
  Labels labels = pod.labels;
  labels["namespace"] = pod.name_space;
  labels["pod"] = pod.name;
  if (!pod.qos.empty()) labels["qos"] = pod.qos;
  return {pod.uid,
          ChildOf(pod.name_space, pod.name),
          ChildOf(pod.name_space, pod.owner.name),
          std::move(labels),
          pod.total.memory_bytes,
          pod.total.cpu_cores};
}

class KubeletFollower {
 public:
  KubeletFollower(const Directory& host_root, std::shared_ptr<Snapshots> snapshots,
                  std::function<void()> wake)
      : files_(host_root), snapshots_(std::move(snapshots)), wake_(std::move(wake)) {}

  int64_t Step(int64_t /*now_ms*/, const std::stop_token& /*stop*/) {
    const std::optional<Kubepods> kubepods = Kubepods::Find(files_.root());
    const KubernetesApiView api = *snapshots_->kubernetes_api.Get();
    const std::shared_ptr<const PodList> listed = snapshots_->pods.Get();
    // Cgroups first: the kubelet saves a pod's state before it makes its cgroup.
    const std::vector<Kubepods::PodCgroup> cgroups =
        kubepods ? kubepods->Pods() : std::vector<Kubepods::PodCgroup>();
    ReadState();

    KubeletPods granted = state_;
    PodList held = kubepods ? PodsOfCgroups(*kubepods, cgroups, *listed, granted) : PodList();
    // A pod that waits for a volume has no cgroup yet. An old list would hold what is long gone.
    if (api.is_current || (!kubepods && api.allocatable.vcores)) {
      held.insert(listed->begin(), listed->end());
    }
    std::vector<Reservation> reservations;
    for (const auto& [uid, pod] : held) {
      if (!pod.is_over && !pod.name.empty()) reservations.push_back(ReservationOf(pod));
    }
    snapshots_->reservations.SetIfChanged(reservations);
    snapshots_->allocatable.SetIfChanged(
        api.allocatable.vcores || !kubepods ? api.allocatable : kubepods->Allocatable());
    if (snapshots_->kubelet.SetIfChanged(granted)) wake_();
    return kKubeletRefreshMs;
  }

 private:
  void ReadState() {
    for (const std::string folder :
         {"var/lib/kubelet", "var/lib/k0s/kubelet", "var/snap/microk8s/common/var/lib/kubelet"}) {
      const Descriptor file = OpenMetadata(files_.root(), {folder + "/allocated_pods_state"});
      if (!file) continue;
      if (!detector_.HasChanged(file)) return;
      state_ = ParseAllocatedPods(ReadRegularFile(file).value_or("")).value_or(state_);
      return;
    }
  }

  // Also notes in `granted` which pods have a limit as a whole.
  PodList PodsOfCgroups(const Kubepods& kubepods, const std::vector<Kubepods::PodCgroup>& cgroups,
                        const PodList& listed, KubeletPods& granted) {
    PodList pods;
    for (const Kubepods::PodCgroup& cgroup : cgroups) {
      KubeletPod& grants = granted[cgroup.uid];
      if (cgroup.qos == "Guaranteed" && grants.containers.empty()) {
        grants.has_pod_level_limit = kubepods.HasPodLevelLimit(cgroup);
      }
      const auto pod = listed.find(cgroup.uid);
      pods[cgroup.uid] = pod != listed.end() ? pod->second : UnlistedPod(kubepods, cgroup, grants);
    }
    return pods;
  }

  Pod UnlistedPod(const Kubepods& kubepods, const Kubepods::PodCgroup& cgroup,
                  const KubeletPod& grants) {
    const CriContainer names = FindPodName(files_, cgroup.uid);
    Pod pod{.uid = cgroup.uid,
            .name_space = names.name_space,
            .name = names.pod,
            .qos = cgroup.qos,
            .owner = {GuessPodOwner(names.pod, *snapshots_->node_name.Get())}};
    for (const auto& [name, grant] : grants.containers) pod.total.Add(grant.requests);
    // The state leaves out init containers and pod-level resources, and this limit has them.
    if (cgroup.qos == "Guaranteed") pod.total.RaiseTo(kubepods.LimitOf(cgroup.path));
    return pod;
  }

  HostFiles files_;
  std::shared_ptr<Snapshots> snapshots_;
  std::function<void()> wake_;
  ChangeDetector detector_;
  KubeletPods state_;
};

}  // namespace

std::optional<KubeletPods> ParseAllocatedPods(std::string_view text) {
  // JSON within a string within JSON.
  const nlohmann::json outer = PickJson(text, {"data"}).value_or(nullptr);
  const std::optional<nlohmann::json> inner =
      PickJson(JsonView(outer)["data"].RawText(), {"entries"});
  if (!inner) return std::nullopt;
  KubeletPods pods;
  for (const auto& [uid, entry] : JsonView(*inner)["entries"].Members()) {
    KubeletPod& pod = pods[std::string(uid)];
    for (const auto& [name, resources] : entry["ContainerResources"].Members()) {
      pod.containers[std::string(name)] = {
          RequestsOfResourceList(resources["requests"]),
          RequestsOfResourceList(resources["limits"]).memory_bytes};
    }
  }
  return pods;
}

Worker::Step FollowKubelet(const Directory& host_root, std::shared_ptr<Snapshots> snapshots,
                           std::function<void()> wake) {
  return std::bind_front(
      &KubeletFollower::Step,
      std::make_shared<KubeletFollower>(host_root, std::move(snapshots), std::move(wake)));
}

}  // namespace headroom
