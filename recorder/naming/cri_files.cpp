#include "recorder/naming/cri_files.h"

#include "recorder/naming/docker.h"
#include "recorder/naming/path_words.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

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
    // Old versions of containerd leave the names out, and the logs may have them.
    if (json.is_object()) return found;
  }
  return std::nullopt;
}

std::optional<CriContainer> ReadCriDockerd(HostFiles& files, Dossier& dossier, NextLook& next) {
  const std::optional<DockerRecord> record = ReadDockerRecord(files, dossier);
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

}  // namespace

NextLook ReadCriFiles(HostFiles& files, std::string_view pod_uid, Dossier& dossier) {
  CriContainer& cri = dossier.cri;
  if (cri.is_final) return NextLook::kNever;
  const std::string& id = dossier.description.runtime_id;
  NextLook next = NextLook::kNever;
  std::optional<CriContainer> found = ReadOciBundle(files.root(), id);
  if (!found) found = ReadCriDockerd(files, dossier, next);
  if (found) {
    // Whatever the logs told earlier stays, if the runtime has no names.
    if (!found->pod.empty() || cri.pod.empty()) cri = *found;
    cri.cpu_shares = found->cpu_shares;
  }
  if (cri.pod.empty() || cri.container.empty()) {
    // POD_NAMESPACE_CONTAINER-ID.log
    const std::string log = FindLogName(files, "var/log/containers", '-', ".log", id);
    if (std::string_view rest = log; !rest.empty()) {
      cri.pod = TakeUntil(rest, '_');
      cri.name_space = TakeUntil(rest, '_');
      cri.container = rest;
    }
  }
  if (cri.pod.empty()) {
    // NAMESPACE_POD_UID
    const std::string folder = FindLogName(files, "var/log/pods", '_', "", pod_uid);
    std::string_view rest = folder;
    cri.name_space = TakeUntil(rest, '_');
    cri.pod = rest;
  }
  if (!found || cri.pod.empty() || cri.container.empty()) return NextLook::kSoon;
  cri.is_final = next == NextLook::kNever;
  return next;
}

}  // namespace headroom
