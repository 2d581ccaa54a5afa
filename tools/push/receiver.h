#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "recorder/os/http_session.h"
#include "schema/model/error.h"
#include "tools/push/options.h"

namespace headroom {

// The push ends here, with nothing lost: it was asked to stop, or it will not wait any longer.
class PushHalted : public Error {
 public:
  using Error::Error;
};

// How long a receiver that takes nothing is waited for.
struct RetryLimits {
  int64_t for_outage_ms = INT64_MAX;
  // Whether to wait even for one that has turned us away from the start, which is likely a typo.
  bool for_admission = true;
};

// The other end of remote write, and the specification's rules on its answers.
class Receiver {
 public:
  // Throws UsageError or Error for a URL, token or certificate that cannot be used.
  explicit Receiver(PushOptions options);

  // Returns once the receiver has taken the request (true) or rejected it for good. An outage, 5xx,
  // 408 and 429 are retried with backoff. After a 413 it is sent in parts. Throws PushHalted.
  bool Deliver(const std::string& body, const RetryLimits& retry_limits,
               const std::stop_token& stop);

  // Its URL without any secret.
  [[nodiscard]] const std::string& name() const { return name_; }

  // Where the samples end up: its address and the tenant, but no credentials, which may change.
  [[nodiscard]] const std::string& destination() const { return destination_; }

 private:
  enum class Verdict : uint8_t {
    kTaken,
    kRejected,    // The samples are at fault.
    kTurnedAway,  // The address or the credentials are at fault; the samples were not read.
    kTooLarge,
    kOutage,
  };
  struct Attempt {
    Verdict verdict = Verdict::kOutage;
    std::string trouble;
    int64_t retry_after_ms = 0;
  };

  Attempt Post(const std::string& body, const std::stop_token& stop);
  // Returns kTaken, kRejected, or kTooLarge for a request that can be halved.
  Verdict PostUntilAnswered(const std::string& body, const RetryLimits& retry_limits,
                            const std::stop_token& stop);

  PushOptions options_;
  std::string name_;
  std::string destination_;
  HttpSession session_;
  bool was_admitted_ = false;
  size_t too_large_bytes_ = SIZE_MAX;  // The smallest request that met a 413.
  int64_t rejections_ = 0;             // In a row.
};

}  // namespace headroom
