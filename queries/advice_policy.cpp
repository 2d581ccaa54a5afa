#include "queries/advice_policy.h"

#include <fmt/core.h>

#include <cmath>

#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// So that a product such as 0.1 x 3 is not rounded up a whole step.
constexpr double kRoundingSlack = 1e-6;

std::string WhyTooLittle(const Evidence& evidence, int64_t sampled_ms) {
  if (sampled_ms == 0) return "no samples";
  if (evidence.span_ms < kLeastAdviceSpanMs) {
    return fmt::format("seen for {}, and {} are needed", FormatDuration(evidence.span_ms),
                       FormatDuration(kLeastAdviceSpanMs));
  }
  return fmt::format("only {} of samples", FormatDuration(sampled_ms));
}

}  // namespace

std::string_view PolicyName(AdvicePolicy policy) {
  return std::array{"headroom", "krr", "vpa"}[static_cast<size_t>(policy)];
}

double CeilToMebibytes(double bytes) { return std::ceil((bytes / kMiB) - kRoundingSlack) * kMiB; }

double CeilToMillicores(double cores) { return std::ceil((cores * 1000) - kRoundingSlack) / 1000; }

std::string CoresInWords(double cores) {
  if (cores < 0.9995) return fmt::format("{:.0f}m", cores * 1000);
  return cores < 1.005 ? "1 core" : fmt::format("{:g} cores", std::round(cores * 100) / 100);
}

Sizing ApplyPolicy(AdvicePolicy policy, const Evidence& evidence) {
  constexpr std::array kRules{SizeAsHeadroom, SizeAsKrr, SizeAsVpa};
  Reasons reasons;
  Sizing sizing = kRules[static_cast<size_t>(policy)](evidence, reasons);
  const int64_t memory_ms = evidence.use.part(Metric::kMemory).covered_ms;
  const int64_t cpu_ms = evidence.use.part(Metric::kCpu).covered_ms;
  if (!sizing.memory_limit_bytes && !sizing.cpu_request_cores) {
    reasons.insert(reasons.begin(),
                   "too little data: " + WhyTooLittle(evidence, std::max(memory_ms, cpu_ms)));
  } else if (!sizing.memory_limit_bytes) {
    reasons.push_back("too little data on memory: " + WhyTooLittle(evidence, memory_ms));
  } else if (!sizing.cpu_request_cores) {
    reasons.push_back("too little data on CPU: " + WhyTooLittle(evidence, cpu_ms));
  }
  sizing.reason = Join(reasons, "; ");
  return sizing;
}

}  // namespace headroom
