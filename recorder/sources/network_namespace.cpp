#include "recorder/sources/network_namespace.h"

#include <algorithm>

namespace headroom {

NetworkReader::NetworkReader(const Directory& host_root)
    : proc_(host_root.Below("proc")), is_kernel_(proc_.IsKernelFilesystem()) {}

std::optional<NetworkReading> NetworkReader::Read(int64_t pid) const {
  return ReadFolder(std::to_string(pid) + "/");
}

std::optional<NetworkReading> NetworkReader::ReadFolder(const std::string& process) const {
  const Descriptor file = proc_.Open(process + "net/dev");
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  NetworkReading reading{.interfaces = ParseNetDev(ReadWhole(file))};
  if (is_kernel_) {
    // This inode belongs to the namespace, and unlike ns/net it takes no privilege to see.
    reading.namespace_key = std::to_string(status.st_ino);
  } else if (const std::optional<std::string> link = proc_.ReadLink(process + "ns/net")) {
    reading.namespace_key = *link;
  } else if (const std::optional<struct stat> marker = proc_.Stat(process + "ns/net")) {
    reading.namespace_key = std::to_string(marker->st_ino);
  } else {
    reading.namespace_key = process;
  }
  return reading;
}

bool NetworkReader::IsHostNetwork(const NetworkReading& reading) const {
  std::optional<NetworkReading> host = ReadFolder("1/");
  if (!host) host = ReadFolder("");
  if (is_kernel_) return host && host->namespace_key == reading.namespace_key;
  if (!reading.namespace_key.ends_with('/')) {
    return reading.namespace_key == proc_.ReadLink("1/ns/net") ||
           (host && host->namespace_key == reading.namespace_key);
  }
  // A copy that does not name its namespaces: the host's is the one with the host's figures.
  const auto same = [](const DeviceBytes& a, const DeviceBytes& b) {
    return a.device == b.device && a.in_bytes == b.in_bytes && a.out_bytes == b.out_bytes;
  };
  return host && host->interfaces && reading.interfaces &&
         std::ranges::equal(*host->interfaces, *reading.interfaces, same);
}

}  // namespace headroom
