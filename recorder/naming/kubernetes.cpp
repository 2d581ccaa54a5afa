#include "recorder/naming/kubernetes.h"

#include <fmt/core.h>

#include <cmath>

#include "recorder/naming/cri_files.h"
#include "recorder/naming/path_words.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

struct PodPlace {
  std::string uid;
  std::string qos;
  std::string_view leaf;  // What names the container.
};

std::optional<PodPlace> PodPlaceOf(std::string_view path) {
  const size_t start = path.rfind("kubepods");
  if (start == std::string_view::npos) return std::nullopt;
  // From here it is kubepods[/QOS]/podUID/LEAF or kubepods[-QOS]-podUID.slice/LEAF. The latter has
  // colons for its last slash when the kubelet and the runtime use different drivers.
  const std::string_view rest = path.substr(start);
  const size_t end = std::min(rest.find(':'), rest.rfind('/'));
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view pod = rest.substr(0, end);
  if (pod.ends_with(".slice")) pod = Between(pod, "", ".slice");
  const size_t word = pod.rfind("pod");
  const std::string_view uid = word == std::string_view::npos ? "" : pod.substr(word + 3);
  if (!ConsistsOf(uid, "0123456789abcdef-_")) return std::nullopt;
  std::string qos = "Guaranteed";
  if (pod.find("burstable") != std::string_view::npos) qos = "Burstable";
  if (pod.find("besteffort") != std::string_view::npos) qos = "BestEffort";
  return PodPlace{ReplaceAll(std::string(uid), "_", "-"), qos, rest.substr(end + 1)};
}

// A v2 weight is never used: runtimes map shares to it in two ways, and neither can be undone.
Requests RequestsOnNode(const Dossier& dossier, std::string_view qos) {
  const Sighting& sighting = dossier.sighting;
  Requests requests;
  if (qos == "BestEffort" || dossier.cri.container == kPauseContainer) return requests;
  std::optional<double> shares = dossier.cri.cpu_shares;
  if (!shares && sighting.cpu_weight_is_shares) shares = sighting.limits.cpu_weight;
  // The kubelet rounds down, and gives 2 shares for no request.
  if (shares && *shares > 2) requests.cpu_cores = std::ceil(*shares * 1000 / 1024) / 1000;
  if (qos == "Guaranteed") requests.memory_bytes = sighting.limits.memory_bytes.own;
  return requests;
}

void LearnFromPodList(const Pod& pod, Dossier& dossier) {
  CriContainer& cri = dossier.cri;
  cri.name_space = pod.name_space;
  cri.pod = pod.name;
  dossier.pod_listing.owner = pod.owner;
  dossier.pod_listing.labels = pod.labels;
  if (const auto run = pod.runs.find(dossier.description.runtime_id); run != pod.runs.end()) {
    cri.container = run->second.container;
    if (run->second.exit_code) {
      dossier.description.exit_code = run->second.exit_code;
      dossier.description.oom_killed = run->second.oom_killed;
    }
  }
  if (const auto spec = pod.specs.find(cri.container); spec != pod.specs.end()) {
    dossier.pod_listing.requests = spec->second.requests;
    // cri-dockerd knows the image only by its digest.
    if (cri.image.empty() || cri.image.starts_with("sha256:")) cri.image = spec->second.image;
  }
}

std::string NodeNameOf(const Directory& root) {
  return ToLower(Trim(root.Read("proc/sys/kernel/hostname").value_or("")));
}

}  // namespace

std::optional<Classification> ClassifyKubernetes(std::string_view path) {
  const std::optional<PodPlace> place = PodPlaceOf(path);
  if (!place) return std::nullopt;
  if (place->leaf.starts_with("crio-conmon-")) {
    return Classification{.claim = Classification::Claim::kOverhead};
  }
  for (const std::string_view prefix :
       {"", "cri-containerd-", "cri-containerd:", "crio-", "crio:", "docker-", "docker:"}) {
    const std::string_view id = HexIdAfter(prefix, place->leaf);
    if (id.empty()) continue;
    Classification classification = UnnamedContainer("kubernetes", id);
    classification.description.labels["qos"] = place->qos;
    if (prefix == "crio-") classification.payload_child = "container";
    return classification;
  }
  return std::nullopt;
}

NextLook LookUpKubernetes(HostFiles& files, const PodList& pods, Dossier& dossier) {
  const PodPlace place = PodPlaceOf(dossier.sighting.cgroup).value_or(PodPlace{});
  const NextLook next = ReadCriFiles(files, place.uid, dossier);
  if (const auto pod = pods.find(place.uid); pod != pods.end()) {
    LearnFromPodList(pod->second, dossier);
  }
  const CriContainer& cri = dossier.cri;
  PodListing& listing = dossier.pod_listing;
  Description& description = dossier.description;
  description.requests = listing.requests.value_or(RequestsOnNode(dossier, place.qos));
  description.image = cri.image;
  if (cri.pod.empty()) return next;

  if (listing.owner.empty()) listing.owner = GuessPodOwner(cri.pod, NodeNameOf(files.root()));
  description.labels = listing.labels;
  description.labels["qos"] = place.qos;
  description.labels["namespace"] = cri.name_space;
  description.labels["pod"] = cri.pod;
  description.name =
      fmt::format("{}/{}/{}", cri.name_space, cri.pod,
                  cri.container.empty() ? dossier.sighting.from_path.name : cri.container);
  // Containers of one pod differ too much to be sized as one workload.
  if (cri.container.empty()) return next;
  description.labels["container"] = cri.container;
  description.workload = fmt::format("{}/{}/{}", cri.name_space, listing.owner, cri.container);
  return next;
}

}  // namespace headroom
