#include "recorder/naming/kubepods.h"

#include <cmath>

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr double kSharesPerCore = 1024;

// Nothing for "max", for -1, and for the huge number that means no limit on cgroup v1.
std::optional<double> ReadAmount(const Directory& cgroup, std::string_view file, int word = 0) {
  std::string_view text = Trim(cgroup.Read(file).value_or(""));
  for (; word > 0; --word) TakeUntil(text, ' ');
  const std::optional<int64_t> amount = ParseDigits(TakeUntil(text, ' '));
  if (!amount || *amount == 0 || *amount >= int64_t{1} << 60) return std::nullopt;
  return static_cast<double>(*amount);
}

std::optional<double> ReadMemoryLimitBytes(const Directory& cgroup) {
  const std::optional<double> limit_bytes = ReadAmount(cgroup, "memory.max");
  return limit_bytes ? limit_bytes : ReadAmount(cgroup, "memory.limit_in_bytes");
}

std::vector<std::string> FoldersIn(const Directory& cgroup) {
  std::vector<std::string> names;
  static_cast<void>(cgroup.ForEachFolder(
      "", [&](std::string_view name, uint64_t /*inode*/) { names.emplace_back(name); }));
  return names;
}

// The CPU behind a v2 weight of the kubelet's. About 26 millicores share each weight, and reserves
// are round figures, so this is the roundest of them. Nothing for the kernel's default weight.
std::optional<double> CoresOfKubeletWeight(int64_t weight) {
  if (weight == 100 || weight < 2 || weight >= 10'000) return std::nullopt;
  const auto weight_of = [](int64_t millicores) {
    return 1 + (((millicores * 1024 / 1000) - 2) * 9999 / 262'142);
  };
  const int64_t middle_millicores = ((2 * weight - 1) * 262'142 / 9999 / 2 + 2) * 1000 / 1024;
  for (const int64_t step : {1000, 100, 50, 10}) {
    const int64_t millicores = (middle_millicores + step / 2) / step * step;
    if (weight_of(millicores) == weight) return static_cast<double>(millicores) / 1000;
  }
  return std::nullopt;
}

}  // namespace

std::optional<PodPlace> PodPlaceOf(std::string_view path) {
  const size_t start = path.rfind("kubepods");
  if (start == std::string_view::npos) return std::nullopt;
  // From here it is kubepods[/QOS]/podUID/LEAF or kubepods[-QOS]-podUID.slice/LEAF. The latter has
  // colons for its last slash when the kubelet and the runtime use different drivers.
  const std::string_view rest = path.substr(start);
  const size_t end = std::min(rest.find(':'), rest.rfind('/'));
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view pod = rest.substr(0, end);
  if (pod.ends_with(".slice")) pod = Between(pod, "", ".slice");
  const size_t word = pod.rfind("pod");
  const std::string_view uid = word == std::string_view::npos ? "" : pod.substr(word + 3);
  if (!ConsistsOf(uid, "0123456789abcdef-_")) return std::nullopt;
  std::string qos = "Guaranteed";
  if (pod.find("burstable") != std::string_view::npos) qos = "Burstable";
  if (pod.find("besteffort") != std::string_view::npos) qos = "BestEffort";
  return PodPlace{ReplaceAll(std::string(uid), "_", "-"), qos, rest.substr(end + 1)};
}

std::optional<Kubepods> Kubepods::Find(const Directory& host_root) {
  const Directory mount = host_root.Below("sys/fs/cgroup");
  // The last two are kind's.
  for (const std::string name :
       {"kubepods.slice", "kubepods", "kubelet.slice/kubelet-kubepods.slice", "kubelet/kubepods"}) {
    if (mount.Has(name)) return Kubepods(mount.Below(name), mount.Below(name));
    if (mount.Has("memory/" + name)) {
      return Kubepods(mount.Below("memory/" + name), mount.Below("cpu/" + name));
    }
  }
  return std::nullopt;
}

std::vector<Kubepods::PodCgroup> Kubepods::Pods() const {
  std::vector<PodCgroup> pods;
  const auto add = [&](const std::string& path) {
    const std::optional<PodPlace> place = PodPlaceOf("kubepods/" + path + "/");
    if (place) pods.push_back({place->uid, place->qos, path});
    return place.has_value();
  };
  for (const std::string& name : FoldersIn(memory_)) {
    if (add(name)) continue;
    for (const std::string& inner : FoldersIn(memory_.Below(name))) add(ChildOf(name, inner));
  }
  return pods;
}

NodeGrant Kubepods::Allocatable() const {
  NodeGrant grant{.memory_bytes = ReadMemoryLimitBytes(memory_), .vcore_is_core = true};
  if (const std::optional<double> weight = ReadAmount(cpu_, "cpu.weight")) {
    grant.vcores = CoresOfKubeletWeight(static_cast<int64_t>(*weight));
  } else if (const std::optional<double> shares = ReadAmount(cpu_, "cpu.shares")) {
    grant.vcores = std::ceil(*shares * 1000 / kSharesPerCore) / 1000;
  }
  return grant;
}

PodTotal Kubepods::LimitOf(const std::string& path) const {
  const Directory cpu = cpu_.Below(path);
  std::optional<double> quota_us = ReadAmount(cpu, "cpu.max");
  std::optional<double> period_us = ReadAmount(cpu, "cpu.max", 1);
  if (!period_us) {
    quota_us = ReadAmount(cpu, "cpu.cfs_quota_us");
    period_us = ReadAmount(cpu, "cpu.cfs_period_us");
  }
  return {ReadMemoryLimitBytes(memory_.Below(path)).value_or(0),
          quota_us && period_us ? *quota_us / *period_us : 0};
}

bool Kubepods::HasPodLevelLimit(const PodCgroup& pod) const {
  const Directory cgroup = memory_.Below(pod.path);
  const std::optional<double> limit_bytes = ReadMemoryLimitBytes(cgroup);
  int with_whole_limit = 0;
  for (const std::string& name : FoldersIn(cgroup)) {
    if (limit_bytes && ReadMemoryLimitBytes(cgroup.Below(name)) == limit_bytes) ++with_whole_limit;
  }
  return with_whole_limit > 1;
}

}  // namespace headroom
