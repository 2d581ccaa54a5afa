#include "queries/advice/policy.h"

#include <fmt/core.h>

#include <cmath>

#include "queries/advice/platform.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// So that a product such as 0.1 x 3 is not rounded up a whole step.
constexpr double kRoundingSlack = 1e-6;

std::string WhyTooLittle(const Evidence& evidence, int64_t sampled_ms) {
  if (sampled_ms == 0) return "no samples";
  if (evidence.is_cut_short) return "no run has completed";
  if (evidence.job_runs > 0 && evidence.job_runs < kFewestJobRuns &&
      sampled_ms < kLeastAdviceSampledMs) {
    return fmt::format("{} of samples: a service needs {}, and a job {} whole runs (it has {})",
                       FormatDuration(sampled_ms), FormatDuration(kLeastAdviceSpanMs),
                       kFewestJobRuns, evidence.job_runs);
  }
  if (evidence.span_ms < kLeastAdviceSpanMs) {
    return fmt::format("seen for {}, and {} are needed", FormatDuration(evidence.span_ms),
                       FormatDuration(kLeastAdviceSpanMs));
  }
  if (evidence.samples < kFewestAdviceSamples) {
    return evidence.samples == 1 ? "only one sample" : "only two samples";
  }
  return fmt::format("only {} of samples in {}", FormatDuration(sampled_ms),
                     FormatDuration(evidence.lived_ms));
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
  // If the evidence is enough and our policy still gives no number, it has already said why.
  const auto lacks = [&](std::optional<double> number, Metric metric) {
    return !number && (policy != AdvicePolicy::kHeadroom || !evidence.HasEnough(metric));
  };
  const bool lacks_memory = lacks(sizing.memory_limit_bytes, Metric::kMemory);
  const bool lacks_cpu = lacks(sizing.cpu_request_cores, Metric::kCpu);
  if (lacks_memory && lacks_cpu) {
    reasons.insert(reasons.begin(),
                   "too little data: " + WhyTooLittle(evidence, std::max(memory_ms, cpu_ms)));
  } else if (lacks_memory) {
    reasons.push_back("too little data on memory: " + WhyTooLittle(evidence, memory_ms));
  } else if (lacks_cpu) {
    reasons.push_back("too little data on CPU: " + WhyTooLittle(evidence, cpu_ms));
  }
  FitToPlatform(evidence, sizing, reasons);
  if (evidence.is_kill_inferred)
    reasons.emplace_back("the kill is a guess from a parent's counter");
  sizing.reason = Join(reasons, "; ");
  return sizing;
}

}  // namespace headroom
