#include "recorder/sources/veth_table.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "recorder/os/log.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr std::string_view kOwnNetDev = "thread-self/net/dev";
// Listing a link costs as much as reading a net/dev, so a host that keeps losing news must not
// list them at every tick.
constexpr int64_t kReopenAfterMs = kMinuteMs;

std::string_view NameOfVeth(const VethTable::Veth& veth) { return veth.bytes.device; }

template <typename Veths>
auto* FindVeth(Veths& veths, std::string_view name) {
  const auto found = std::ranges::lower_bound(veths, name, {}, NameOfVeth);
  return found != veths.end() && found->bytes.device == name ? &*found : nullptr;
}

}  // namespace

VethTable::VethTable(const Directory& host_root)
    : proc_(host_root.Below("proc")),
      is_trusted_(proc_.IsKernelFilesystem() &&
                  proc_.ReadLink("self") == std::to_string(getpid())) {
  const std::optional<struct stat> hosts = proc_.Stat("1/net/dev");
  const std::optional<struct stat> own = proc_.Stat(kOwnNetDev);
  is_on_host_network_ = hosts && own && hosts->st_ino == own->st_ino;
}

void VethTable::StartTick(int64_t monotonic_ms, const Traffic& host_links) {
  // The counters are read before the news, which then covers any link that took another's name.
  if (!veths_.empty()) {
    is_on_host_network_ ? SetCounters(host_links)
                        : SetCounters(ParseNetDev(proc_.Read(kOwnNetDev)));
  }
  if (!socket_ && is_trusted_ && (!opened_ms_ || monotonic_ms - *opened_ms_ >= kReopenAfterMs)) {
    opened_ms_ = monotonic_ms;
    socket_ = LinkSocket::Open();
    veths_.clear();
  }
  changed_nsids_.clear();
  has_all_news_ = false;
  if (!socket_) return;
  if (std::optional<LinkSocket::News> news = socket_->Poll()) {
    Apply(std::move(*news));
  } else {
    socket_.reset();
    opened_ms_ = monotonic_ms;
  }
}

void VethTable::SetCounters(const Traffic& links) {
  for (Veth& veth : veths_) veth.bytes.in_bytes = veth.bytes.out_bytes = std::nullopt;
  if (!links) return;
  for (const DeviceBytes& link : *links) {
    if (Veth* veth = FindVeth(veths_, link.device)) veth->bytes = link;
  }
}

void VethTable::Apply(LinkSocket::News news) {
  has_all_news_ = news.is_complete;
  changed_nsids_ = std::move(news.changed_nsids);
  if (!news.own_links.empty()) {
    std::map<int32_t, const LinkMessage*> latest;
    for (const LinkMessage& link : news.own_links) latest[link.index] = &link;
    std::erase_if(veths_, [&](const Veth& veth) {
      const auto entry = latest.find(veth.index);
      if (entry == latest.end()) return false;
      changed_nsids_.push_back(veth.peer_nsid);
      const LinkMessage& link = *entry->second;
      if (link.name != veth.bytes.device || link.peer_nsid != veth.peer_nsid) return true;
      latest.erase(entry);  // It keeps its counters.
      return false;
    });
    for (const auto& [index, link] : latest) {
      const std::optional<int32_t> nsid = link->peer_nsid;
      if (!nsid) continue;
      veths_.push_back({{link->name}, index, *nsid});
      changed_nsids_.push_back(*nsid);
    }
    std::ranges::sort(veths_, {}, NameOfVeth);
  }
  std::ranges::sort(changed_nsids_);
}

const VethTable::Veth* VethTable::LeadingTo(int64_t pid) const {
  if (!socket_ || !is_usable()) return nullptr;
  const std::optional<int32_t> nsid = socket_->NsidOf(pid);
  if (!nsid || std::ranges::count(veths_, *nsid, &Veth::peer_nsid) != 1) return nullptr;
  return &*std::ranges::find(veths_, *nsid, &Veth::peer_nsid);
}

const VethTable::Veth* VethTable::Named(std::string_view name) const {
  return FindVeth(veths_, name);
}

bool VethTable::IsUnchanged(int32_t nsid) const {
  return is_usable() && !std::ranges::binary_search(changed_nsids_, nsid);
}

void VethTable::Distrust(const Veth& veth) {
  is_trusted_ = false;
  Log(fmt::format(
      "a container's traffic bypassed its veth {}, as it does with Cilium: until a restart, each "
      "container's own net/dev is read instead, which loses no bytes but takes about a third more "
      "CPU",
      veth.bytes.device));
}

}  // namespace headroom
