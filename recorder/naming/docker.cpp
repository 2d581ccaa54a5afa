#include "recorder/naming/docker.h"

#include <vector>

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
  if (folder.starts_with('/')) roots.push_back({folder});
  roots.push_back({"var/lib/docker"});
  roots.push_back({"var/snap/docker/common/var-lib-docker"});
  return roots;
}

// The cgroup appears before the file says "running" and goes before it says otherwise, and after a
// restart the file describes the next run.
NextLook FollowDockerRun(JsonView state, Dossier& dossier) {
  const Sighting& sighting = dossier.sighting;
  DockerRun& run = dossier.docker_run;
  const std::string started_at = state["StartedAt"].Text();
  const bool running = state["Running"].IsTrue() && !state["Restarting"].IsTrue();
  if (running && run.started_at.empty()) {
    if (sighting.pid ? state["Pid"].Integer() == sighting.pid : !sighting.ended) {
      run.started_at = started_at;
    } else if (sighting.ended) {
      run.superseded = true;
    }
  }
  if (!run.started_at.empty() && run.started_at != started_at) run.superseded = true;
  if (run.superseded) return NextLook::kNever;
  if (run.started_at.empty() && !sighting.ended) return NextLook::kSoon;
  if (running) return NextLook::kLater;
  // A container that has never run has this time, and an exit code of 0.
  if (started_at.starts_with("0001-")) return NextLook::kSoon;
  dossier.description.exit_code = state["ExitCode"].Integer();
  dossier.description.oom_killed = state["OOMKilled"].IsTrue();
  return NextLook::kLater;
}

std::string DockerWorkload(const Labels& labels) {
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

}  // namespace

std::optional<Classification> ClassifyDocker(std::string_view path) {
  if (const std::string_view id = HexIdAfter("docker-", LeafOf(path)); !id.empty()) {
    return UnnamedContainer("docker", id);
  }
  const std::string_view id = HexIdAfter("", LeafOf(path));
  if (id.empty()) return std::nullopt;
  // Under another parent, only Docker's file can tell that it is Docker's.
  return UnnamedContainer(LeafOf(ParentOf(path)) == "docker" ? "docker" : "oci", id);
}

std::optional<DockerRecord> ReadDockerRecord(HostFiles& files, Dossier& dossier) {
  for (const MetadataPath& root : DockerDataRoots(files, UidInPath(dossier.sighting.cgroup))) {
    const MetadataPath folder = root.Below("containers/" + dossier.description.runtime_id);
    const nlohmann::json json = ReadMetadataJson(
        files.root(), folder.Below("config.v2.json"),
        {"Name", "Config|Image", "Config|Labels", "State|Running", "State|Pid", "State|Restarting",
         "State|StartedAt", "State|ExitCode", "State|OOMKilled"});
    const JsonView config(json);
    std::string name = config["Name"].Text();
    if (name.starts_with('/')) name.erase(0, 1);
    if (name.empty()) continue;
    return DockerRecord{folder, name, config["Config"]["Image"].Text(),
                        config["Config"]["Labels"].TextMembers(),
                        FollowDockerRun(config["State"], dossier)};
  }
  return std::nullopt;
}

NextLook LookUpDocker(HostFiles& files, Dossier& dossier) {
  const std::optional<DockerRecord> record = ReadDockerRecord(files, dossier);
  if (!record) return NextLook::kSoon;
  Description& description = dossier.description;
  description.runtime = "docker";
  description.name = record->name;
  description.image = record->image;
  description.labels = SafeLabels(record->labels);
  description.workload = DockerWorkload(description.labels);
  return record->next_look;
}

}  // namespace headroom
