#include "recorder/collect/network_meter.h"

namespace headroom {
namespace {

// A pod's namespace outlives a crashed container, and its successor must not claim all its history.
// Kubernetes waits up to five minutes between restarts.
constexpr int64_t kTicksToRememberANamespace = 400;

}  // namespace

void NetworkMeter::StartTick() {
  ++tick_;
  std::erase_if(namespaces_, [&](const auto& entry) {
    return tick_ - entry.second.read_at_tick > kTicksToRememberANamespace;
  });
}

std::optional<TrafficGain> NetworkMeter::Gain(Tap& tap, int64_t pid, bool container_is_new) {
  if (tap.on_host_network) return TrafficGain{};
  const std::optional<NetworkReading> reading = reader_.Read(pid);
  if (!reading) return std::nullopt;
  if (tap.namespace_key.empty()) {
    tap = {reading->namespace_key, reader_.IsHostNetwork(*reading)};
    if (tap.on_host_network) return TrafficGain{};
  }
  if (tap.namespace_key != reading->namespace_key) return std::nullopt;
  const auto [entry, is_new] = namespaces_.try_emplace(tap.namespace_key);
  Namespace& shared = entry->second;
  if (shared.read_at_tick == tick_) return TrafficGain{};
  if (is_new || shared.read_at_tick != tick_ - 1) {
    shared = {.came_with_its_container = is_new && container_is_new};
  }
  if (container_is_new && shared.came_with_its_container) shared.counter.StartFromZero();
  shared.read_at_tick = tick_;
  return shared.counter.Gain(reading->interfaces);
}

}  // namespace headroom
