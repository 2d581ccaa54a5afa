#include "recorder/collect/veth_mirror.h"

#include <algorithm>

namespace headroom {
namespace {

bool HasCounted(const DeviceBytes& link) { return link.in_bytes != 0 || link.out_bytes != 0; }

// Idle links are common: each tunnel module that is loaded puts one into every namespace.
const DeviceBytes* OnlyLinkInUse(const Traffic& interfaces) {
  if (!interfaces) return nullptr;
  if (interfaces->size() == 1) return &interfaces->front();
  return std::ranges::count_if(*interfaces, HasCounted) == 1
             ? &*std::ranges::find_if(*interfaces, HasCounted)
             : nullptr;
}

Count RiseBetween(Count earlier, Count later) {
  return earlier && later && *later >= *earlier ? Count(*later - *earlier) : std::nullopt;
}

}  // namespace

std::unique_ptr<VethMirror> VethMirror::Find(const VethTable& veths, int64_t pid,
                                             const Traffic& interfaces) {
  const DeviceBytes* link = OnlyLinkInUse(interfaces);
  const VethTable::Veth* veth = link == nullptr ? nullptr : veths.LeadingTo(pid);
  if (veth == nullptr || !veths.IsUnchanged(veth->peer_nsid)) return nullptr;
  // A veth that has carried nothing may be one of the idle links.
  if (interfaces && interfaces->size() > 1 && !HasCounted(veth->bytes)) return nullptr;
  if (!RiseBetween(veth->bytes.out_bytes, link->in_bytes) ||
      !RiseBetween(veth->bytes.in_bytes, link->out_bytes)) {
    return nullptr;
  }
  auto mirror = std::make_unique<VethMirror>();
  mirror->link_ = *link;
  mirror->host_end_ = veth->bytes.device;
  mirror->nsid_ = veth->peer_nsid;
  mirror->Check(interfaces);
  return mirror;
}

bool VethMirror::Read(VethTable& veths) {
  gain_ = {};
  const VethTable::Veth* veth = veths.Named(host_end_);
  if (veth == nullptr || !veth->bytes.in_bytes || !veth->bytes.out_bytes) return false;
  gain_ = {RiseBetween(link_.in_bytes, veth->bytes.out_bytes),
           RiseBetween(link_.out_bytes, veth->bytes.in_bytes)};
  if (!veths.IsUnchanged(nsid_)) return false;
  // bpf_redirect_peer, which Cilium uses, hands a packet to the container past the host's end. The
  // host's other containers will be served in the same way.
  if (veth->bytes.out_bytes < checked_in_bytes_ || veth->bytes.in_bytes < checked_out_bytes_) {
    veths.Distrust(*veth);
    return false;
  }
  return gain_.in_bytes && gain_.out_bytes;
}

bool VethMirror::Check(const Traffic& interfaces) {
  const DeviceBytes* link = OnlyLinkInUse(interfaces);
  if (link == nullptr || link->device != link_.device) return false;
  checked_in_bytes_ = link->in_bytes;
  checked_out_bytes_ = link->out_bytes;
  return link->in_bytes >= link_.in_bytes && link->out_bytes >= link_.out_bytes;
}

const DeviceBytes& VethMirror::Take() {
  link_.in_bytes = link_.in_bytes.value_or(0) + gain_.in_bytes.value_or(0);
  link_.out_bytes = link_.out_bytes.value_or(0) + gain_.out_bytes.value_or(0);
  gain_ = {};
  return link_;
}

}  // namespace headroom
