#include "recorder/collect/profile.h"

#include <utility>

namespace headroom {

Profile::Profile(Identity identity, const Description& from_path)
    : from_path_(from_path), identity_(std::make_shared<const Identity>(std::move(identity))) {
  Describe(from_path);
}

void Profile::SetProcess(int64_t pid) {
  Identity identity = *identity_;
  identity.pid = pid;
  identity_ = std::make_shared<const Identity>(std::move(identity));
  has_news_ = true;
}

void Profile::SetStart(int64_t started_ms) {
  Identity identity = *identity_;
  identity.started_ms = started_ms;
  identity_ = std::make_shared<const Identity>(std::move(identity));
}

void Profile::SetParent(const std::string& parent_id) {
  if (identity_->parent_id == parent_id) return;
  Identity identity = *identity_;
  identity.parent_id = parent_id;
  identity_ = std::make_shared<const Identity>(std::move(identity));
}

void Profile::SetKernelLimits(const Limits& limits) {
  if (limits == kernel_limits_) return;
  kernel_limits_ = limits;
  has_news_ = true;
  CombineLimits();
}

void Profile::Describe(const Description& description) {
  Identity identity = *identity_;
  identity.runtime = description.runtime;
  identity.runtime_id = description.runtime_id;
  identity.name = description.name;
  identity.workload = description.workload;
  identity.image = description.image;
  identity.labels = description.labels;
  identity.restart_count = description.restart_count;
  identity_ = std::make_shared<const Identity>(std::move(identity));
  requests_ = description.requests;
  pod_uid_ = description.pod_uid;
  granted_memory_bytes_ = description.memory_limit_bytes;
  granted_vmem_bytes_ = description.vmem_limit_bytes;
  CombineLimits();
}

void Profile::CombineLimits() {
  Limits limits = kernel_limits_;
  limits.requests = requests_;
  if (granted_vmem_bytes_) limits.vmem_bytes = granted_vmem_bytes_;
  if (Limit& memory = limits.memory_bytes; granted_memory_bytes_ && !memory.own) {
    const bool ancestor_is_tighter = memory.in_effect && *memory.in_effect < *granted_memory_bytes_;
    if (!ancestor_is_tighter) memory = Limit::Own(*granted_memory_bytes_);
    memory.own = granted_memory_bytes_;
  }
  limits_ = std::make_shared<const Limits>(std::move(limits));
}

std::optional<LookupRequest> Profile::TakeLookupRequest() {
  return std::exchange(has_news_, false) ? std::optional(CurrentLookupRequest()) : std::nullopt;
}

LookupRequest Profile::CurrentLookupRequest() const {
  return {identity_->container_id, from_path_, identity_->cgroup, identity_->pid, kernel_limits_};
}

}  // namespace headroom
