#include "recorder/naming/pod_list.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "recorder/os/log.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

constexpr size_t kMostPodListValues = 8'000'000;

std::string WhyUnreadable() {
  if (errno == EINVAL) return "it is not a regular file";
  if (errno != EFBIG) return LastSystemError();
  return fmt::format("it is larger than {}; add --field-selector spec.nodeName=NODE",
                     FormatBytes(kLargestPodListBytes));
}

}  // namespace

VersionedPods ParsePodList(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Error("it is UTF-16, as PowerShell's > writes; save it as UTF-8");
  }
  const std::optional<nlohmann::json> json =
      PickJson(text, {"metadata|resourceVersion"}, "items", PodFields(), kMostPodListValues);
  if (!json) {
    throw Error("it is not complete JSON in UTF-8; write it under another name, then rename it");
  }
  const JsonView items = JsonView(*json)["items"];
  PodList pods;
  for (const JsonView item : items.Items()) {
    if (const std::optional<Pod> pod = PodOf(item)) pods[pod->uid] = *pod;
  }
  if (!items.exists() || (pods.empty() && !items.Items().empty())) {
    throw Error("it is no list of pods; save the output of `kubectl get pods -A -o json`");
  }
  return {std::move(pods), JsonView(*json)["metadata"]["resourceVersion"].Text()};
}

std::optional<PodList> PodListFile::ReadIfChanged() {
  try {
    const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) throw Error(LastSystemError());
    if (!detector_.HasChanged(file)) return std::nullopt;
    const std::optional<std::string> text = ReadRegularFile(file, kLargestPodListBytes);
    if (!text) throw Error(WhyUnreadable());
    return ParsePodList(*text).pods;
  } catch (const Error& error) {
    LogOnce(fmt::format("passing over --kubernetes-pods {} until it changes: {}", path_.string(),
                        error.what()));
    return std::nullopt;
  }
}

}  // namespace headroom
