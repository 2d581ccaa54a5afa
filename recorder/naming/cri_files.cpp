#include "recorder/naming/cri_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "recorder/naming/docker.h"
#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Where containerd keeps what outlasts a container's run.
constexpr std::array kContainerdRoots{"var/lib/containerd", "var/lib/rancher/k3s/agent/containerd",
                                      "var/lib/rancher/rke2/agent/containerd",
                                      "var/lib/k0s/containerd",
                                      "var/snap/microk8s/common/var/lib/containerd"};

std::string CriFolder(const char* containerd_root, const char* kind, const std::string& id) {
  return fmt::format("{}/io.containerd.grpc.v1.cri/{}/{}", containerd_root, kind, id);
}

// The kubelet's labels, which CRI-O and Docker keep.
CriContainer FromKubeletLabels(JsonView labels) {
  return {labels["io.kubernetes.pod.namespace"].Text(), labels["io.kubernetes.pod.name"].Text(),
          labels["io.kubernetes.container.name"].Text()};
}

CriContainer FromContainerd(JsonView annotations) {
  const auto text = [&](const std::string& key) {
    return annotations["io.kubernetes.cri." + key].Text();
  };
  return {text("sandbox-namespace"), text("sandbox-name"),
          text("container-type") == "sandbox" ? kPauseContainer : text("container-name"),
          text("image-name")};
}

CriContainer FromCrio(JsonView annotations) {
  const nlohmann::json labels = PickJson(annotations["io.kubernetes.cri-o.Labels"].RawText(),
                                         {"io.kubernetes.pod.namespace", "io.kubernetes.pod.name",
                                          "io.kubernetes.container.name"})
                                    .value_or(nullptr);
  CriContainer found = FromKubeletLabels(labels.is_object() ? JsonView(labels) : annotations);
  if (annotations["io.kubernetes.cri-o.ContainerType"].RawText() == "sandbox") {
    found.container = kPauseContainer;
  }
  found.image = annotations["io.kubernetes.cri-o.ImageName"].Text();
  return found;
}

std::optional<CriContainer> ReadOciBundle(const Directory& root, const std::string& id) {
  const std::string task = "/containerd/io.containerd.runtime.v2.task/k8s.io/" + id;
  const std::string userdata = "/containers/storage/overlay-containers/" + id + "/userdata";
  for (const std::string& folder :
       {"run" + task, "run" + userdata, "var/lib" + userdata, "run/k3s" + task, "run/k0s" + task,
        "var/snap/microk8s/common/run" + task}) {
    const nlohmann::json json = ReadMetadataJson(root, {folder + "/config.json"},
                                                 {"annotations", "linux|resources|cpu|shares"});
    const JsonView config(json);
    CriContainer found =
        (folder.ends_with(task) ? FromContainerd : FromCrio)(config["annotations"]);
    found.cpu_shares = config["linux"]["resources"]["cpu"]["shares"].Positive();
    if (!json.is_object()) continue;
    if (found.container == kPauseContainer) {
      const std::string_view shim = root.Read(folder + "/shim-binary-path").value_or("");
      if (shim.find("-runsc-") != std::string::npos || shim.find("-kata") != std::string::npos) {
        found.container = kSandboxContainer;
      }
    }
    // Old versions of containerd leave the names out, and the logs may have them.
    return found;
  }
  return std::nullopt;
}

std::optional<CriContainer> ReadCriDockerd(HostFiles& files, ResolverState& state, NextLook& next) {
  const std::optional<DockerRecord> record = ReadDockerRecord(files, state);
  if (!record) return std::nullopt;
  const nlohmann::json labels(record->labels);
  CriContainer found = FromKubeletLabels(JsonView(labels));
  const nlohmann::json host_config =
      ReadMetadataJson(files.root(), record->folder.Below("hostconfig.json"), {"CpuShares"});
  found.image = record->image;
  found.cpu_shares = JsonView(host_config)["CpuShares"].Positive();
  next = record->next_look;
  return found;
}

// Names end in a key, after the last `separator`, and then in `suffix`.
std::string FindLogName(HostFiles& files, const std::string& folder, char separator,
                        std::string_view suffix, std::string_view key) {
  const auto index_names = [&](const Descriptor& /*folder*/) {
    HostFiles::Index index;
    for (const std::string& entry : files.root().List(folder)) {
      const std::string_view name = Between(entry, "", suffix);
      const size_t split = name.rfind(separator);
      if (split != std::string::npos) index.emplace(name.substr(split + 1), name.substr(0, split));
    }
    return index;
  };
  return files.Find({folder}, index_names, key);
}

// POD_NAMESPACE_CONTAINER-ID.log is a link to RESTART_COUNT.log.
void ReadLogLink(HostFiles& files, ResolverState& state) {
  CriContainer& cri = state.cri;
  const std::string& id = state.description.runtime_id;
  const std::string log = FindLogName(files, "var/log/containers", '-', ".log", id);
  if (log.empty()) return;
  if (std::string_view rest = log; cri.pod.empty() || cri.container.empty()) {
    cri.pod = TakeUntil(rest, '_');
    cri.name_space = TakeUntil(rest, '_');
    cri.container = rest;
  }
  const std::string target =
      files.root().ReadLink(fmt::format("var/log/containers/{}-{}.log", log, id)).value_or("");
  if (const std::optional<int64_t> count = ParseDigits(Between(LeafOf(target), "", ".log"))) {
    state.description.restart_count = count;
  }
}

NextLook ReadRuntimeFiles(HostFiles& files, ResolverState& state) {
  CriContainer& cri = state.cri;
  const std::string& id = state.description.runtime_id;
  NextLook next = NextLook::kNever;
  std::optional<CriContainer> found = ReadOciBundle(files.root(), id);
  if (!found) found = ReadCriDockerd(files, state, next);
  if (!found) {
    const auto has_sandbox = [&](const char* root) {
      return files.root().Has(CriFolder(root, "sandboxes", id));
    };
    if (cri.container.empty() && std::ranges::any_of(kContainerdRoots, has_sandbox)) {
      cri.container = kPauseContainer;
    }
    return NextLook::kSoon;
  }
  // Whatever the logs told earlier stays, if the runtime has no names.
  if (!found->pod.empty() || cri.pod.empty()) cri = *found;
  cri.cpu_shares = found->cpu_shares;
  cri.is_final = next == NextLook::kNever;
  return next;
}

}  // namespace

CriContainer FindPodName(HostFiles& files, std::string_view pod_uid) {
  // NAMESPACE_POD_UID
  const std::string folder = FindLogName(files, "var/log/pods", '_', "", pod_uid);
  std::string_view rest = folder;
  const std::string_view name_space = TakeUntil(rest, '_');
  return {std::string(name_space), std::string(rest)};
}

NextLook ReadCriFiles(HostFiles& files, std::string_view pod_uid, ResolverState& state) {
  CriContainer& cri = state.cri;
  const NextLook next = cri.is_final ? NextLook::kNever : ReadRuntimeFiles(files, state);
  const auto lacks_log = [&] {
    return cri.container != kPauseContainer && cri.container != kSandboxContainer &&
           !state.description.restart_count;
  };
  if (lacks_log()) ReadLogLink(files, state);
  if (cri.pod.empty()) {
    const CriContainer names = FindPodName(files, pod_uid);
    cri.name_space = names.name_space;
    cri.pod = names.pod;
  }
  return cri.pod.empty() || lacks_log() ? NextLook::kSoon : next;
}

NextLook ReadCriEnding(const Directory& root, ResolverState& state) {
  Description& description = state.description;
  if (state.cri.container == kPauseContainer && !state.cri.pod.empty()) return NextLook::kNever;
  for (const char* containerd : kContainerdRoots) {
    const nlohmann::json json = ReadMetadataJson(
        root, {CriFolder(containerd, "containers", description.runtime_id) + "/status"},
        {"FinishedAt", "ExitCode", "Reason"});
    const JsonView status(json);
    // containerd makes up a code of 255 for a container that it has lost track of.
    if (!status["FinishedAt"].NanosecondsAsMs() || status["Reason"].RawText() == "Unknown")
      continue;
    description.exited_ms = status["FinishedAt"].NanosecondsAsMs();
    description.exit_code = status["ExitCode"].Integer();
    description.oom_killed = status["Reason"].RawText() == "OOMKilled";
    return NextLook::kLater;
  }
  const nlohmann::json json = ReadMetadataJson(
      root,
      {fmt::format("var/lib/containers/storage/overlay-containers/{}/userdata/state.json",
                   description.runtime_id)},
      {"finished", "exitCode", "oomKilled"});
  const JsonView crio_state(json);
  if (crio_state["exitCode"].Integer() >= 0) {
    description.exited_ms = crio_state["finished"].TimeMs();
    description.exit_code = crio_state["exitCode"].Integer();
    description.oom_killed = crio_state["oomKilled"].IsTrue();
  }
  return NextLook::kSoon;
}

}  // namespace headroom
