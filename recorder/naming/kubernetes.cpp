#include "recorder/naming/kubernetes.h"

#include <fmt/core.h>

#include <cmath>

#include "recorder/naming/cri_files.h"
#include "recorder/naming/kubepods.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/snapshots.h"

namespace headroom {
namespace {

// For a kubelet that keeps no state, and a pod that is in no list.
Requests RequestsFromCgroup(ResolverState& state, std::string_view qos) {
  const LookupRequest& request = state.request;
  const Limits& limits = request.limits;
  std::optional<double>& first_weight = state.pod_listing.first_cpu_weight;
  // 100 is the kernel's default, which a new cgroup has until the runtime sets it.
  if (!first_weight && limits.cpu_weight != 100) first_weight = limits.cpu_weight;
  // The bundle has the shares that it started with. A v2 weight cannot be turned back into shares:
  // runtimes map them in two ways, and both lose digits.
  std::optional<double> shares = state.cri.cpu_shares;
  if (first_weight && limits.cpu_weight && first_weight != limits.cpu_weight) shares.reset();
  if (request.cpu_weight_is_shares && limits.cpu_weight) shares = limits.cpu_weight;
  Requests requests;
  // The kubelet rounds down, and gives 2 shares for no request.
  if (shares && *shares > 2) requests.cpu_cores = std::ceil(*shares * 1000 / 1024) / 1000;
  if (qos == "Guaranteed") {
    requests.memory_bytes = limits.memory_bytes.own;
    if (limits.cpu_cores.own) requests.cpu_cores = limits.cpu_cores.own;
  }
  return requests;
}

void LearnRequests(const KubeletPods& granted, const PodPlace& place, ResolverState& state) {
  Description& description = state.description;
  const CriContainer& cri = state.cri;
  std::optional<Requests>& known = state.pod_listing.requests;
  if (const auto pod = granted.find(place.uid); pod != granted.end()) {
    const auto& containers = pod->second.containers;
    if (const auto grant = containers.find(cri.container); grant != containers.end()) {
      known = grant->second.requests;
      // For one that was gone before its cgroup could be read.
      const bool is_unread = state.request.limits.memory_bytes.state == LimitState::kUnknown;
      description.memory_limit_bytes = is_unread ? grant->second.memory_limit_bytes : std::nullopt;
    } else if (pod->second.has_pod_level_limit) {
      known = Requests{.only = true};
    }
  }
  if (place.qos == "BestEffort" || cri.container == kPauseContainer ||
      cri.container == kSandboxContainer) {
    known = Requests{.only = true};
  }
  description.requests = known ? *known : RequestsFromCgroup(state, place.qos);
}

void LearnFromPodList(const Pod& pod, ResolverState& state) {
  CriContainer& cri = state.cri;
  Description& description = state.description;
  cri.name_space = pod.name_space;
  cri.pod = pod.name;
  state.pod_listing.owner = pod.owner.name;
  state.pod_listing.labels = pod.labels;
  if (const auto listed = pod.runs.find(description.runtime_id); listed != pod.runs.end()) {
    const Pod::Run& run = listed->second;
    cri.container = run.container;
    if (!description.restart_count) description.restart_count = run.restart_count;
    if (run.exit_code) {
      description.exit_code = run.exit_code;
      description.oom_killed = run.oom_killed;
      if (!description.exited_ms) description.exited_ms = run.exited_ms;
    }
    // A status that still says "running" may be older than an end that had another cause.
    if ((run.is_over || pod.is_over) && pod.fate.Ended(run)) {
      description.end_reason = pod.fate.reason;
      description.end_message = pod.fate.message;
    }
  }
  if (const auto spec = pod.specs.find(cri.container); spec != pod.specs.end()) {
    state.pod_listing.requests = spec->second.requests;
    if (spec->second.is_init) state.pod_listing.labels["container_kind"] = "init";
    // cri-dockerd knows the image only by its digest.
    if (cri.image.empty() || cri.image.starts_with("sha256:")) cri.image = spec->second.image;
  }
}

void NameAfterPod(const std::string& qos, ResolverState& state) {
  const CriContainer& cri = state.cri;
  Description& description = state.description;
  description.image = cri.image;
  if (cri.pod.empty()) return;
  description.labels = state.pod_listing.labels;
  if (!qos.empty()) description.labels["qos"] = qos;
  description.labels["namespace"] = cri.name_space;
  description.labels["pod"] = cri.pod;
  description.name =
      fmt::format("{}/{}/{}", cri.name_space, cri.pod,
                  cri.container.empty() ? state.request.from_path.name : cri.container);
  // Containers of one pod differ too much to be sized as one workload.
  if (cri.container.empty()) return;
  description.labels["container"] = cri.container;
  description.workload =
      fmt::format("{}/{}/{}", cri.name_space, state.pod_listing.owner, cri.container);
}

std::optional<Classification> ClassifyKubernetes(std::string_view path) {
  const std::optional<PodPlace> place = PodPlaceOf(path);
  if (!place) return std::nullopt;
  if (place->leaf.starts_with("crio-conmon-")) {
    return Classification{.claim = Classification::Claim::kOverhead};
  }
  for (const std::string_view prefix : {"", "cri-containerd-", "cri-containerd:", "crio-",
                                        "crio:", "docker-", "docker:", "kata_"}) {
    const std::string_view id = HexIdAfter(prefix, place->leaf);
    if (id.empty()) continue;
    Classification classification = UnnamedContainer("kubernetes", id);
    classification.description.labels["qos"] = place->qos;
    classification.description.pod_uid = place->uid;
    // The static CPU manager gives CPUs of their own only to these.
    classification.cpuset_is_shared = place->qos != "Guaranteed";
    if (prefix == "crio-") classification.payload_child = "container";
    return classification;
  }
  return std::nullopt;
}

NextLook LookUpKubernetes(HostFiles& files, Snapshots& snapshots, ResolverState& state) {
  const std::shared_ptr<const PodList> pods = snapshots.pods.Get();
  const PodPlace place = PodPlaceOf(state.request.cgroup).value_or(PodPlace{});
  NextLook next = ReadCriFiles(files, place.uid, state);
  CriContainer& cri = state.cri;
  if (place.leaf.starts_with("kata_")) cri.container = kSandboxContainer;
  if (state.request.ended) next = ReadCriEnding(files.root(), state);
  if (const auto pod = pods->find(place.uid); pod != pods->end()) {
    LearnFromPodList(pod->second, state);
  }
  LearnRequests(*snapshots.kubelet.Get(), place, state);
  if (std::string& owner = state.pod_listing.owner; owner.empty()) {
    owner = GuessPodOwner(cri.pod, *snapshots.node_name.Get());
  }
  NameAfterPod(place.qos, state);
  return next;
}

}  // namespace

Description DescribeListedRun(const Pod& pod, const std::string& id) {
  ResolverState state{
      .description = {.runtime = "kubernetes", .runtime_id = id, .pod_uid = pod.uid}};
  LearnFromPodList(pod, state);
  state.description.requests = state.pod_listing.requests.value_or(Requests{});
  NameAfterPod(pod.qos, state);
  return state.description;
}

constinit const Runtime kKubernetesRuntime{.name = "kubernetes",
                                           .classify = ClassifyKubernetes,
                                           .look_up = LookUpKubernetes,
                                           .snapshots_version =
                                               [](const Snapshots& snapshots) {
                                                 return snapshots.pods.version() +
                                                        snapshots.kubelet.version();
                                               },
                                           .has_unique_workloads = true};

}  // namespace headroom
