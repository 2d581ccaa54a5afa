#include "recorder/naming/classify.h"
#include "recorder/naming/docker.h"
#include "recorder/naming/kubernetes.h"
#include "recorder/naming/node_manager.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/podman.h"
#include "recorder/naming/resource_manager.h"
#include "recorder/naming/yarn.h"
#include "schema/db/json_columns.h"
#include "schema/model/error.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/shared_file.h"
#include "tests/fuzz/targets.h"
#include "tests/support/mock_server.h"

namespace headroom {
namespace {

std::string IdOf(char digit) { return std::string().append(64, digit); }

// Each runtime has a container, whose id is one digit repeated.
struct RuntimeTree {
  TempDir folder;
  SharedFile file{
      folder,
      {"var/lib/docker/containers/" + IdOf('d') + "/config.v2.json",
       "var/lib/docker/containers/" + IdOf('d') + "/hostconfig.json",
       "run/containerd/io.containerd.runtime.v2.task/k8s.io/" + IdOf('c') + "/config.json",
       "run/containers/storage/overlay-containers/" + IdOf('0') + "/userdata/config.json",
       "var/lib/containers/storage/overlay-containers/containers.json",
       "etc/containers/storage.conf", "etc/docker/daemon.json", "etc/passwd"}};
};

void RequireRequests(const Requests& requests) {
  RequireAmount(requests.memory_bytes, "the memory request");
  RequireAmount(requests.cpu_cores, "the CPU request");
  RequireAmount(requests.vcores, "the vcores");
}

void RequireStorable(const Description& description) {
  RequireRequests(description.requests);
  RequireAmount(description.memory_limit_bytes, "the memory limit");
  RequireAmount(description.vmem_limit_bytes, "the limit of virtual memory");
  Require(LabelsFromJson(LabelsToJson(description.labels)).size() == description.labels.size(),
          "labels can be stored");
}

// Returns whether the look-up gave it a better name or more labels.
template <typename LookUp>
bool LookUpAt(const std::string& path, const LookUp& look_up) {
  const Description known = Classify(path).value_or(Classification{}).description;
  Dossier dossier{.sighting = {.from_path = known, .cgroup = "/" + path, .pid = 42},
                  .description = known};
  for (const bool ended : {false, true}) {
    dossier.sighting.ended = ended;
    look_up(dossier);
    RequireStorable(dossier.description);
    Require(!dossier.description.name.empty(), "a container keeps a name");
  }
  return dossier.description != known;
}

}  // namespace

bool FuzzCgroupPath(std::string_view input) {
  Require(UidInPath(input).value_or(0) >= 0, "a uid is not negative");
  Require(GuessPodOwner(input, "node").size() <= input.size(), "an owner is part of a name");
  const std::optional<Classification> found = Classify(input);
  if (!found || found->claim == Classification::Claim::kOverhead) return found.has_value();
  Require(!found->description.name.empty() && !found->description.runtime.empty(),
          "a container has a name and a runtime");
  RequireStorable(found->description);
  return true;
}

bool FuzzRuntimeFiles(std::string_view input) {
  static const RuntimeTree tree;
  tree.file.Write(input);
  HostFiles files{Directory(tree.folder.path())};
  const auto docker = [&](Dossier& each) { LookUpDocker(files, each); };
  const auto podman = [&](Dossier& each) { LookUpPodman(files, each); };
  const auto kubernetes = [&](Dossier& each) { LookUpKubernetes(files, {}, each); };
  const std::string pod = "kubepods/burstable/pod12/";
  const std::array learnt{files.UserName(1000) != "1000",
                          LookUpAt("docker/" + IdOf('d'), docker),
                          LookUpAt("machine.slice/libpod-" + IdOf('b') + ".scope", podman),
                          LookUpAt(pod + IdOf('c'), kubernetes),
                          LookUpAt(pod + IdOf('0'), kubernetes),
                          LookUpAt(pod + IdOf('d'), kubernetes)};
  return learnt != decltype(learnt){};
}

bool FuzzPodList(std::string_view input) {
  PodList pods;
  try {
    pods = ParsePodList(input);
  } catch (const Error&) {
    return false;
  }
  for (const auto& [uid, pod] : pods) {
    for (const auto& [name, spec] : pod.specs) RequireRequests(spec.requests);
  }
  return !pods.empty();
}

// The input is the reply to every question.
bool FuzzYarnReplies(std::string_view input) {
  static MockServer server;
  server.Serve("*", std::string(input));
  const ServerUrl url{.base = server.url()};
  NodeManager node(url);
  node.Poll(0, {});
  RequireAmount(node.view().grant.memory_bytes, "the node's memory");
  RequireAmount(node.view().grant.vcores, "the node's vcores");
  ResourceManager cluster({url});
  for (int question = 0; question < 2; ++question) {
    cluster.Poll({"application_1_0001"}, "node:8041", 0, {});
  }
  LookUpAt("hadoop-yarn/container_1_0001_01_000001",
           [&](Dossier& each) { LookUpYarn(node.view(), cluster.view(), each); });
  return node.view() != NodeManagerView() || cluster.view() != ResourceManagerView();
}

}  // namespace headroom
