#pragma once

#include <string_view>

namespace headroom {

// Names of devices that pass their traffic on to another device, which counts it again. Each is a
// list of patterns for MatchesAnyOf, and also a regular expression for PromQL.
inline constexpr std::string_view kVirtualLinks =
    "lo|veth.*|docker.*|br.*|virbr.*|bond.*|team.*|cni.*|flannel.*|cali.*|cilium.*|lxc.*|tun.*|"
    "tap.*|vxlan.*|wg.*|ifb.*|dummy.*|sit.*|vnet.*|podman.*|kube-.*|eni.*|azv.*|gke.*|genev.*|"
    "ovs.*|.*[.].*";
inline constexpr std::string_view kStackedDisks =
    ".*dm-.*|.*mapper/.*|.*md[0-9].*|.*bcache.*|.*drbd.*|.*loop.*|.*zram.*";

// `patterns` are parted by `|`. In each, `.*` is any text, and brackets are a set of characters.
bool MatchesAnyOf(std::string_view patterns, std::string_view text);

}  // namespace headroom
