#include "recorder/naming/pod_list.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>

#include "recorder/naming/path_words.h"
#include "recorder/naming/safe_labels.h"
#include "recorder/os/log.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

constexpr int64_t kLargestPodListBytes = 256 * kMiB;
constexpr size_t kMostPodListValues = 8'000'000;

std::string WithoutEnding(std::string_view name, std::string_view ending) {
  const std::string_view start = Between(name, "", fmt::format("-{}", ending));
  return std::string(start.empty() ? name : start);
}

std::string OwnerOfPod(JsonView pod) {
  const JsonView metadata = pod["metadata"];
  for (const JsonView owner : metadata["ownerReferences"].Items()) {
    const std::string name = owner["name"].Text();
    if (!owner["controller"].IsTrue() || name.empty()) continue;
    const std::string_view kind = owner["kind"].RawText();
    if (kind == "Node") return WithoutEnding(metadata["name"].Text(), name);
    if (kind == "ReplicaSet") {
      return WithoutEnding(name, metadata["labels"]["pod-template-hash"].RawText());
    }
    std::string_view start = name;
    if (kind == "Job") DropScheduledTime(start);
    return std::string(start);
  }
  return GuessPodOwner(metadata["name"].Text(), pod["spec"]["nodeName"].RawText());
}

Requests PodRequests(JsonView requests) {
  const auto amount = [](JsonView value) {
    return value.RawText().empty() ? value.Positive() : ParseKubernetesQuantity(value.RawText());
  };
  return {.memory_bytes = amount(requests["memory"]), .cpu_cores = amount(requests["cpu"])};
}

void AddPodRun(Pod& pod, const std::string& container, JsonView holder, JsonView terminated) {
  // As in containerd://ID.
  const std::string url = holder["containerID"].Text();
  if (url.empty()) return;
  Pod::Run& run = pod.runs[url.substr(url.rfind('/') + 1)];
  run.container = container;
  if (!terminated.exists()) return;
  run.exit_code = terminated["exitCode"].Integer();
  run.oom_killed = terminated["reason"].RawText() == "OOMKilled";
}

Pod PodOf(JsonView item) {
  const JsonView metadata = item["metadata"];
  Pod pod{metadata["namespace"].Text(), metadata["name"].Text(), OwnerOfPod(item),
          SafeLabels(metadata["labels"].TextMembers())};
  for (const char* list : {"initContainers", "containers"}) {
    for (const JsonView spec : item["spec"][list].Items()) {
      pod.specs[spec["name"].Text()] = {spec["image"].Text(),
                                        PodRequests(spec["resources"]["requests"])};
    }
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView status : item["status"][list].Items()) {
      const std::string container = status["name"].Text();
      const JsonView previous = status["lastState"]["terminated"];
      AddPodRun(pod, container, previous, previous);
      AddPodRun(pod, container, status, status["state"]["terminated"]);
      // During a resize the spec is a wish, and this is what holds.
      if (const JsonView granted = status["resources"]["requests"]; granted.exists()) {
        pod.specs[container].requests = PodRequests(granted);
      }
    }
  }
  return pod;
}

std::string WhyUnreadable() {
  if (errno == EINVAL) return "it is not a regular file";
  if (errno != EFBIG) return LastSystemError();
  return fmt::format("it is larger than {}; add --field-selector spec.nodeName=NODE",
                     FormatBytes(kLargestPodListBytes));
}

}  // namespace

std::optional<double> ParseKubernetesQuantity(std::string_view text) {
  constexpr std::string_view kPrefixes = "KMGTPE";
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string_view unit(end, text.end());
  if (unit == "m") {
    number /= 1000;
  } else if (!unit.empty()) {
    const size_t index = kPrefixes.find(unit == "k" ? 'K' : unit.front());
    const bool binary = unit.substr(1) == "i";
    if (index == std::string_view::npos || (unit.size() > 1 && !binary)) return std::nullopt;
    number *= std::pow(binary ? 1024 : 1000, index + 1);
  }
  return number >= 0 && number < 1e18 ? std::optional(number) : std::nullopt;
}

std::string GuessPodOwner(std::string_view pod, std::string_view node) {
  if (std::string name = WithoutEnding(pod, node); !node.empty() && name != pod) return name;
  if (DropLastPart(pod, kGeneratedLetters, 5, 5)) {
    if (!DropScheduledTime(pod)) DropLastPart(pod, kGeneratedLetters, 7, 10);
  } else {
    DropLastPart(pod, kDecimalDigits, 1, 4);
  }
  return std::string(pod);
}

PodList ParsePodList(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Error("it is UTF-16, as PowerShell's > writes; save it as UTF-8");
  }
  const std::optional<nlohmann::json> json =
      PickJson(text,
               {"items|metadata|uid", "items|metadata|name", "items|metadata|namespace",
                "items|metadata|labels", "items|metadata|ownerReferences",
                "items|metadata|annotations|kubernetes.io/config.mirror", "items|spec|nodeName",
                "items|spec|containers|name", "items|spec|containers|image",
                "items|spec|containers|resources|requests", "items|spec|initContainers|name",
                "items|spec|initContainers|image", "items|spec|initContainers|resources|requests",
                "items|status|containerStatuses", "items|status|initContainerStatuses"},
               kMostPodListValues);
  if (!json) {
    throw Error("it is not complete JSON in UTF-8; write it under another name, then rename it");
  }
  const JsonView items = JsonView(*json)["items"];
  PodList pods;
  for (const JsonView item : items.Items()) {
    const JsonView metadata = item["metadata"];
    // The kubelet knows a static pod by this hash, and not by the uid of its mirror.
    std::string uid = metadata["annotations"]["kubernetes.io/config.mirror"].Text();
    if (uid.empty()) uid = metadata["uid"].Text();
    Pod pod = PodOf(item);
    if (!uid.empty() && !pod.name.empty() && !pod.specs.empty()) pods[uid] = std::move(pod);
  }
  if (!items.exists() || (pods.empty() && !items.Items().empty())) {
    throw Error("it is no list of pods; save the output of `kubectl get pods -A -o json`");
  }
  return pods;
}

std::optional<PodList> PodListFile::ReadIfChanged() {
  try {
    const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) throw Error(LastSystemError());
    if (!detector_.HasChanged(file)) return std::nullopt;
    const std::optional<std::string> text = ReadRegularFile(file, kLargestPodListBytes);
    if (!text) throw Error(WhyUnreadable());
    return ParsePodList(*text);
  } catch (const Error& error) {
    LogOnce(fmt::format("passing over --kubernetes-pods {} until it changes: {}", path_.string(),
                        error.what()));
    return std::nullopt;
  }
}

}  // namespace headroom
