#include "recorder/naming/pod_owner.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/naming/path_words.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// The API server cuts a generated name's start to 58 characters, and adds 5 random ones.
constexpr size_t kLongestNameStart = 58;
constexpr size_t kRandomLetters = 5;
// A template's hash is a decimal number, with one of these for each digit.
constexpr std::string_view kHashLetters = "456789bcdf";
constexpr size_t kLongestHash = 10;

std::string WithoutEnding(std::string_view name, std::string_view ending) {
  const std::string_view start = Between(name, "", fmt::format("-{}", ending));
  return std::string(start.empty() ? name : start);
}

// A static pod is called NAME-NODE.
std::optional<std::string> WithoutNode(std::string_view pod, std::string_view node) {
  const std::string host = ShortHostName(node);
  if (host.empty()) return std::nullopt;
  const size_t start = std::min(pod.rfind("-" + host + "."), pod.size());
  if (start > 0 && start < pod.size()) return std::string(pod.substr(0, start));
  std::string name = WithoutEnding(pod, host);
  return name == pod ? std::nullopt : std::optional(std::move(name));
}

// The start of a name that was cut, so that any part of a hash or a time may be left on it.
std::string_view OwnerOfCutName(std::string_view start) {
  if (start.ends_with('-')) start.remove_suffix(1);
  if (!DropLastPart(start, kDecimalDigits, 1, kLongestHash)) {
    DropLastPart(start, kHashLetters, 1, kLongestHash);
  }
  // An indexed Job of a CronJob has both a time and an index.
  DropScheduledTime(start);
  return start;
}

}  // namespace

PodOwner OwnerOfController(const std::string& kind, const std::string& name,
                           std::optional<std::string_view> template_hash) {
  std::string_view start = name;
  if (kind == "Job" && DropScheduledTime(start)) return {std::string(start), "CronJob"};
  if (kind != "ReplicaSet") return {name, kind};
  if (template_hash) {
    start = Between(name, "", fmt::format("-{}", *template_hash));
  } else {
    DropLastPart(start, kGeneratedLetters, 6, kLongestHash);
  }
  if (start.empty() || start == name) return {name, kind};
  return {std::string(start), "Deployment"};
}

PodOwner OwnerOfPod(JsonView pod) {
  const JsonView metadata = pod["metadata"];
  for (const JsonView owner : metadata["ownerReferences"].Items()) {
    const std::string name = owner["name"].Text();
    if (!owner["controller"].IsTrue() || name.empty()) continue;
    const std::string kind = owner["kind"].Text();
    if (kind == "Node") return {WithoutEnding(metadata["name"].Text(), name), kind};
    return OwnerOfController(kind, name, metadata["labels"]["pod-template-hash"].RawText());
  }
  return {GuessPodOwner(metadata["name"].Text(), pod["spec"]["nodeName"].RawText())};
}

std::string GuessPodOwner(std::string_view pod, std::string_view node) {
  if (std::optional<std::string> name = WithoutNode(pod, node)) return *name;
  if (pod.size() == kLongestNameStart + kRandomLetters &&
      ConsistsOf(pod.substr(kLongestNameStart), kGeneratedLetters)) {
    return std::string(OwnerOfCutName(pod.substr(0, kLongestNameStart)));
  }
  if (!DropLastPart(pod, kGeneratedLetters, kRandomLetters, kRandomLetters)) {
    DropLastPart(pod, kDecimalDigits, 1, 4);  // A StatefulSet's ordinal.
  } else if (!DropScheduledTime(pod) && !DropLastPart(pod, kGeneratedLetters, 7, kLongestHash) &&
             !DropLastPart(pod, kHashLetters, 6, 6)) {
    // An indexed Job's index, which only a time before it tells from the end of a plain name.
    std::string_view job = pod;
    if (DropLastPart(job, kDecimalDigits, 1, 5) && DropScheduledTime(job)) pod = job;
  }
  return std::string(pod);
}

std::string ShortHostName(std::string_view node) { return ToLower(node.substr(0, node.find('.'))); }

bool IsSameNode(std::string_view one, std::string_view other) {
  const std::string first = ToLower(one) + ".";
  const std::string second = ToLower(other) + ".";
  return !one.empty() && (first.starts_with(second) || second.starts_with(first));
}

}  // namespace headroom
