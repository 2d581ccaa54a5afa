#include "recorder/naming/podman.h"

#include <vector>

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// storage.conf is TOML, of which only `graphroot = "..."` matters here.
HostFiles::Index IndexStorageSettings(const Descriptor& file) {
  const std::string text = ReadRegularFile(file, kMiB).value_or("");
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = TakeUntil(rest, '\n');
    if (Trim(TakeUntil(line, '=')) != "graphroot") continue;
    line = Trim(line);
    if (!line.starts_with("\"/") && !line.starts_with("'/")) continue;
    const char quote = line.front();
    line.remove_prefix(1);
    return {{"graphroot", std::string(TakeUntil(line, quote))}};
  }
  return {};
}

// From an id to its name and image, on two lines.
HostFiles::Index IndexPodmanContainers(const Descriptor& file) {
  const nlohmann::json list =
      PickJson(ReadRegularFile(file).value_or(""), {"id", "names", "metadata"}).value_or(nullptr);
  HostFiles::Index index;
  for (const JsonView container : JsonView(list).Items()) {
    const nlohmann::json metadata =
        PickJson(container["metadata"].RawText(), {"name", "image-name"}).value_or(nullptr);
    // `podman rename` changes the names, and not the metadata.
    const std::vector<JsonView> names = container["names"].Items();
    const std::string name = (names.empty() ? JsonView(metadata)["name"] : names.front()).Text();
    if (name.empty()) continue;
    index.emplace(container["id"].Text(), name + '\n' + JsonView(metadata)["image-name"].Text());
  }
  return index;
}

std::optional<MetadataPath> PodmanGraphRoot(HostFiles& files, std::optional<int64_t> uid) {
  if (!uid) {
    const std::string folder =
        files.Find({"etc/containers/storage.conf"}, IndexStorageSettings, "graphroot");
    return MetadataPath{folder.empty() ? "var/lib/containers/storage" : folder};
  }
  if (const auto settings = files.InHome(*uid, ".config/containers/storage.conf")) {
    const std::string folder = files.Find(*settings, IndexStorageSettings, "graphroot");
    if (!folder.empty()) return MetadataPath{".", folder};
  }
  return files.InHome(*uid, ".local/share/containers/storage");
}

}  // namespace

std::optional<Classification> ClassifyPodman(std::string_view path) {
  const std::string_view leaf = LeafOf(path);
  const std::string_view parent = LeafOf(ParentOf(path));
  if (leaf.starts_with("libpod-conmon-") ||
      (leaf == "conmon" && path.find("libpod_parent/") != std::string_view::npos)) {
    return Classification{.claim = Classification::Claim::kOverhead};
  }
  std::string_view id = HexIdAfter("libpod-", leaf);
  if (id.empty()) id = HexIdAfter("libpod-payload-", leaf);
  if (id.empty()) return std::nullopt;
  Classification classification = UnnamedContainer("podman", id);
  classification.payload_child = "container";
  // Quadlet runs it within the unit that describes it.
  if (parent.ends_with(".service") && !parent.starts_with("user@")) {
    const size_t at = parent.find('@');
    classification.description.workload = at == std::string_view::npos
                                              ? std::string(parent)
                                              : std::string(parent.substr(0, at)) + "@.service";
  }
  return classification;
}

NextLook LookUpPodman(HostFiles& files, Dossier& dossier) {
  Description& description = dossier.description;
  const auto root = PodmanGraphRoot(files, UidInPath(dossier.sighting.cgroup));
  if (!root) return NextLook::kSoon;
  for (const std::string driver : {"overlay", "vfs", "btrfs", "zfs"}) {
    for (const char* list : {"containers.json", "volatile-containers.json"}) {
      const std::string found = files.Find(root->Below(driver + "-containers").Below(list),
                                           IndexPodmanContainers, description.runtime_id);
      if (found.empty()) continue;
      std::string_view rest = found;
      description.name = TakeUntil(rest, '\n');
      description.image = rest;
      return dossier.sighting.ended ? NextLook::kNever : NextLook::kLater;
    }
  }
  return NextLook::kSoon;
}

}  // namespace headroom
