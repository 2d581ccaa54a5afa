#include "recorder/sources/network_namespace.h"

namespace headroom {

NetworkReader::NetworkReader(const Directory& host_root)
    : proc_(host_root.Below("proc")), is_kernel_(proc_.IsKernelFilesystem()) {
  if (is_kernel_) proc_.Hold();
}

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
  if (is_kernel_) {
    // The host's table has a line for each container, so it is not read here.
    std::optional<struct stat> status = proc_.Stat("1/net/dev");
    if (!status) status = proc_.Stat("net/dev");
    return status && std::to_string(status->st_ino) == reading.namespace_key;
  }
  std::optional<NetworkReading> host = ReadFolder("1/");
  if (!host) host = ReadFolder("");
  if (!reading.namespace_key.ends_with('/')) {
    return reading.namespace_key == proc_.ReadLink("1/ns/net") ||
           (host && host->namespace_key == reading.namespace_key);
  }
  // A copy that does not name its namespaces: the host's is the one with the host's figures.
  return host && host->interfaces && host->interfaces == reading.interfaces;
}

}  // namespace headroom
