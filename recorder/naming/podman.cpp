#include "recorder/naming/podman.h"

#include <fmt/core.h>

#include <vector>

#include "recorder/naming/host_files.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/podman_events.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// storage.conf is TOML, of which only lines such as `graphroot = "..."` matter here.
HostFiles::Index IndexStorageSettings(const Descriptor& file) {
  const std::string text = ReadRegularFile(file, kMiB).value_or("");
  HostFiles::Index settings;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = TakeUntil(rest, '\n');
    const std::string_view key = Trim(TakeUntil(line, '='));
    line = Trim(line);
    if (!line.starts_with('"') && !line.starts_with('\'')) continue;
    const char quote = line.front();
    line.remove_prefix(1);
    settings.emplace(key, TakeUntil(line, quote));
  }
  return settings;
}

// Each file in storage.conf.d overrides the main file and those before it.
std::string StorageSetting(HostFiles& files, const MetadataPath& folder, std::string_view key) {
  std::string value = files.Find(folder.Below("storage.conf"), IndexStorageSettings, key);
  const MetadataPath drop_ins = folder.Below("storage.conf.d");
  if (!OpenMetadata(files.root(), drop_ins)) return value;
  const std::string listed = ChildOf(drop_ins.trusted, drop_ins.untrusted);
  for (const std::string& name :
       files.root().List(listed.substr(listed.starts_with('/') ? 1 : 0))) {
    if (!name.ends_with(".conf")) continue;
    std::string other = files.Find(drop_ins.Below(name), IndexStorageSettings, key);
    if (!other.empty()) value = std::move(other);
  }
  return value;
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

// The folder of the storage, then the one that stands in for it with transient_store.
std::vector<MetadataPath> PodmanRoots(HostFiles& files, std::optional<int64_t> uid) {
  const MetadataPath system_settings{"etc/containers"};
  if (!uid) {
    const std::string folder = StorageSetting(files, system_settings, "graphroot");
    return {{folder.starts_with('/') ? folder : "var/lib/containers/storage"},
            {"run/containers/storage"}};
  }
  const std::optional<MetadataPath> home = files.InHome(*uid, "");
  if (!home) return {};
  std::string folder = StorageSetting(files, {home->trusted, ".config/containers"}, "graphroot");
  if (folder.empty()) folder = StorageSetting(files, system_settings, "rootless_storage_path");
  for (const auto& [name, value] : Labels{{"HOME", home->trusted},
                                          {"USER", files.UserName(*uid)},
                                          {"UID", std::to_string(*uid)}}) {
    folder = ReplaceAll(folder, fmt::format("${{{}}}", name), value);
    folder = ReplaceAll(folder, fmt::format("${}", name), value);
  }
  return {folder.starts_with('/') ? MetadataPath{".", folder}
                                  : MetadataPath{home->trusted, ".local/share/containers/storage"},
          {"run/user/" + std::to_string(*uid), "containers"}};
}

bool ReadPodmanStorage(HostFiles& files, ResolverState& state) {
  Description& description = state.description;
  for (const MetadataPath& root : PodmanRoots(files, UidInPath(state.request.cgroup))) {
    for (const std::string driver : {"overlay", "vfs", "btrfs", "zfs"}) {
      for (const char* list : {"containers.json", "volatile-containers.json"}) {
        const std::string found = files.Find(root.Below(driver + "-containers").Below(list),
                                             IndexPodmanContainers, description.runtime_id);
        if (found.empty()) continue;
        std::string_view rest = found;
        description.name = TakeUntil(rest, '\n');
        description.image = rest;
        return true;
      }
    }
  }
  return false;
}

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

NextLook LookUpPodman(HostFiles& files, Snapshots& /*snapshots*/, ResolverState& state) {
  Description& description = state.description;
  const std::string known_name = description.name;
  const bool is_logged = ReadPodmanEvents(files, state);
  // The storage has the name since any `podman rename`, and the log the one at the start.
  if (!ReadPodmanStorage(files, state) && known_name != state.request.from_path.name) {
    description.name = known_name;
  }
  return is_logged && !state.request.ended ? NextLook::kLater : NextLook::kSoon;
}

}  // namespace

constinit const Runtime kPodmanRuntime{
    .name = "podman", .classify = ClassifyPodman, .look_up = LookUpPodman};

}  // namespace headroom
