#include "recorder/naming/classify.h"
#include "recorder/naming/host_files.h"
#include "recorder/naming/kubelet.h"
#include "recorder/naming/node_manager.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/pod_list.h"
#include "recorder/naming/resource_manager.h"
#include "recorder/naming/slurm_hosts.h"
#include "recorder/naming/slurm_job.h"
#include "recorder/naming/snapshots.h"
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
       "run/libpod/events/events.log",
       "var/lib/containerd/io.containerd.grpc.v1.cri/containers/" + IdOf('c') + "/status",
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
  ResolverState state{.request = {.from_path = known, .cgroup = "/" + path, .pid = 42},
                      .description = known};
  for (const bool ended : {false, true}) {
    state.request.ended = ended;
    look_up(state);
    RequireStorable(state.description);
    Require(!state.description.name.empty(), "a container keeps a name");
  }
  return state.description != known;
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
  Snapshots snapshots;
  const auto look_up = [&](ResolverState& each) {
    RuntimeNamed(each.description.runtime).look_up(files, snapshots, each);
  };
  const std::string pod = "kubepods/burstable/pod12/";
  const std::array learnt{files.UserName(1000) != "1000",
                          LookUpAt("docker/" + IdOf('d'), look_up),
                          LookUpAt("machine.slice/libpod-" + IdOf('b') + ".scope", look_up),
                          LookUpAt(pod + IdOf('c'), look_up),
                          LookUpAt(pod + IdOf('0'), look_up),
                          LookUpAt(pod + IdOf('d'), look_up)};
  return learnt != decltype(learnt){};
}

bool FuzzPodList(std::string_view input) {
  const KubeletPods granted = ParseAllocatedPods(input).value_or(KubeletPods());
  for (const auto& [uid, pod] : granted) {
    for (const auto& [name, grant] : pod.containers) RequireRequests(grant.requests);
  }
  if (!granted.empty()) return true;
  PodList pods;
  try {
    pods = ParsePodList(input).pods;
  } catch (const Error&) {
    return false;
  }
  for (const auto& [uid, pod] : pods) {
    for (const auto& [name, spec] : pod.specs) RequireRequests(spec.requests);
  }
  return !pods.empty();
}

bool FuzzSlurmListing(std::string_view input) {
  std::vector<SlurmRecord> jobs;
  try {
    jobs = ParseSlurmListing(input);
  } catch (const Error&) {
    return false;
  }
  for (const SlurmRecord& job : jobs) {
    Require(!job.id.empty() && !HostListHas(job.nodes, ""),
            "a job has a number, and a node a name");
    if (const std::optional<FinishedRun> run = FinishedSlurmJob(job))
      RequireStorable(run->description);
  }
  return !jobs.empty();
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
           [&](ResolverState& each) { LookUpYarn(node.view(), cluster.view(), each); });
  return node.view() != NodeManagerView() || cluster.view() != ResourceManagerView();
}

}  // namespace headroom
