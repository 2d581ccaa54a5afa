#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "recorder/naming/description.h"
#include "schema/model/batch.h"

namespace headroom {

// A container's identity and limits, put together from the kernel and from its runtime. Batches
// share them, so a change makes a new copy.
class Profile {
 public:
  Profile(Identity identity, const Description& from_path);

  void SetProcess(int64_t pid);
  void SetStart(int64_t started_ms);
  void SetParent(const std::string& parent_id);
  void SetKernelLimits(const Limits& limits);
  void Describe(const Description& description);

  // What to tell the namer, if there is news since the last call.
  std::optional<LookupRequest> TakeLookupRequest();
  [[nodiscard]] LookupRequest CurrentLookupRequest() const;

  [[nodiscard]] const std::shared_ptr<const Identity>& identity() const { return identity_; }
  [[nodiscard]] const std::shared_ptr<const Limits>& limits() const { return limits_; }
  [[nodiscard]] const Limits& kernel_limits() const { return kernel_limits_; }
  [[nodiscard]] const std::string& pod_uid() const { return pod_uid_; }

 private:
  void CombineLimits();

  Description from_path_;
  Requests requests_;
  std::string pod_uid_;
  std::optional<double> granted_memory_bytes_;
  std::optional<double> granted_vmem_bytes_;
  Limits kernel_limits_;
  std::shared_ptr<const Identity> identity_;
  std::shared_ptr<const Limits> limits_;
  bool has_news_ = true;
};

}  // namespace headroom
