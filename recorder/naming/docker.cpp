#include "recorder/naming/docker.h"

#include <vector>

#include "recorder/naming/containerd.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/safe_labels.h"
#include "schema/model/cgroup_path.h"

namespace headroom {
namespace {

HostFiles::Index IndexDaemonSettings(const Descriptor& file) {
  const nlohmann::json settings =
      PickJson(ReadRegularFile(file, kMiB).value_or(""), {"data-root", "graph"}).value_or(nullptr);
  const std::string folder = JsonView(settings)["data-root"].Text();
  return {{"data-root", folder.empty() ? JsonView(settings)["graph"].Text() : folder}};
}

std::vector<MetadataPath> DockerDataRoots(HostFiles& files, std::optional<int64_t> uid) {
  std::vector<MetadataPath> roots;
  if (uid) {
    if (const auto settings = files.InHome(*uid, ".config/docker/daemon.json")) {
      const std::string folder = files.Find(*settings, IndexDaemonSettings, "data-root");
      if (folder.starts_with('/')) roots.push_back({".", folder});
    }
    if (const auto folder = files.InHome(*uid, ".local/share/docker")) roots.push_back(*folder);
    // A user can give a cgroup any id, and must not learn of root's containers that way.
    return roots;
  }
  const std::string folder =
      files.Find({"etc/docker/daemon.json"}, IndexDaemonSettings, "data-root");
  for (const std::string& root :
       {folder.starts_with('/') ? folder.substr(1) : "", std::string("var/lib/docker"),
        std::string("var/snap/docker/common/var-lib-docker")}) {
    if (root.empty()) continue;
    roots.push_back({root});
    // Under userns-remap, all lies in a folder called UID.GID.
    for (const std::string& name : files.root().List(root)) {
      if (ConsistsOf(name, "0123456789.")) roots.push_back({ChildOf(root, name)});
    }
  }
  return roots;
}

// The cgroup appears before the file says "running" and goes before it says otherwise, and after a
// restart the file describes the next run.
NextLook FollowDockerRun(JsonView status, ResolverState& state) {
  const LookupRequest& request = state.request;
  EngineRun& run = state.engine_run;
  const std::string started_at = status["StartedAt"].Text();
  const bool running = status["Running"].IsTrue() && !status["Restarting"].IsTrue();
  if (running && run.started_at.empty()) {
    if (request.pid ? status["Pid"].Integer() == request.pid : !request.ended) {
      run.started_at = started_at;
    } else if (request.ended) {
      run.superseded = true;
    }
  }
  if (!run.started_at.empty() && run.started_at != started_at) run.superseded = true;
  if (run.superseded) return NextLook::kNever;
  if (run.started_at.empty() && !request.ended) return NextLook::kSoon;
  if (running) return NextLook::kLater;
  // A container that has never run has this time, and an exit code of 0.
  if (started_at.starts_with("0001-")) return NextLook::kSoon;
  state.description.exit_code = status["ExitCode"].Integer();
  state.description.exited_ms = status["FinishedAt"].TimeMs();
  state.description.oom_killed = status["OOMKilled"].IsTrue();
  return NextLook::kLater;
}

std::optional<Classification> ClassifyDocker(std::string_view path) {
  if (const std::string_view id = HexIdAfter("docker-", LeafOf(path)); !id.empty()) {
    return UnnamedContainer("docker", id);
  }
  const std::string_view id = HexIdAfter("", LeafOf(path));
  if (id.empty() || LeafOf(ParentOf(path)) != "docker") return std::nullopt;
  return UnnamedContainer("docker", id);
}

std::optional<Classification> ClassifyOci(std::string_view path) {
  const std::string_view id = HexIdAfter("", LeafOf(path));
  if (id.empty()) return std::nullopt;
  return UnnamedContainer("oci", id);
}

NextLook LookUpDocker(HostFiles& files, Snapshots& /*snapshots*/, ResolverState& state) {
  const std::optional<DockerRecord> record = ReadDockerRecord(files, state);
  if (!record) return NextLook::kSoon;
  Description& description = state.description;
  description.runtime = "docker";
  description.name = record->name;
  description.image = record->image;
  description.labels = SafeLabels(record->labels);
  description.workload = WorkloadOfLabels(description.labels);
  // Docker has two ways to limit CPU, and refuses to update by the one that was not used.
  if (state.request.limits.cpu_cores.own) {
    const nlohmann::json host_config =
        ReadMetadataJson(files.root(), record->folder.Below("hostconfig.json"), {"CpuQuota"});
    if (JsonView(host_config)["CpuQuota"].Positive())
      description.labels["cpu_option"] = "cpu-quota";
  }
  return record->next_look;
}

NextLook LookUpOci(HostFiles& files, Snapshots& snapshots, ResolverState& state) {
  const NextLook next = LookUpDocker(files, snapshots, state);
  if (state.description.runtime == kDockerRuntime.name) return next;
  return kContainerdRuntime.look_up(files, snapshots, state);
}

}  // namespace

std::string WorkloadOfLabels(const Labels& labels) {
  const auto joined = [&](std::initializer_list<std::string_view> keys) {
    std::string workload;
    for (const std::string_view key : keys) {
      const auto label = labels.find(key);
      if (label == labels.end()) return std::string();
      workload = ChildOf(workload, label->second);
    }
    return workload;
  };
  for (const std::string& workload :
       {joined({"com.docker.compose.project", "com.docker.compose.service"}),
        // This begins with the name of its stack.
        joined({"com.docker.swarm.service.name"}),
        joined({"com.hashicorp.nomad.namespace", "com.hashicorp.nomad.job_name",
                "com.hashicorp.nomad.task_name"})}) {
    if (!workload.empty()) return workload;
  }
  return "";
}

std::optional<DockerRecord> ReadDockerRecord(HostFiles& files, ResolverState& state) {
  for (const MetadataPath& root : DockerDataRoots(files, UidInPath(state.request.cgroup))) {
    const MetadataPath folder = root.Below("containers/" + state.description.runtime_id);
    const nlohmann::json json = ReadMetadataJson(
        files.root(), folder.Below("config.v2.json"),
        {"Name", "Config|Image", "Config|Labels", "State|Running", "State|Pid", "State|Restarting",
         "State|StartedAt", "State|FinishedAt", "State|ExitCode", "State|OOMKilled"});
    const JsonView config(json);
    std::string name = config["Name"].Text();
    if (name.starts_with('/')) name.erase(0, 1);
    if (name.empty()) continue;
    return DockerRecord{folder, name, config["Config"]["Image"].Text(),
                        config["Config"]["Labels"].TextMembers(),
                        FollowDockerRun(config["State"], state)};
  }
  return std::nullopt;
}

constinit const Runtime kDockerRuntime{
    .name = "docker", .classify = ClassifyDocker, .look_up = LookUpDocker};
constinit const Runtime kOciRuntime{.name = "oci", .classify = ClassifyOci, .look_up = LookUpOci};

}  // namespace headroom
