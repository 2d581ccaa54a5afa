#include "queries/advice/platform.h"

#include <algorithm>
#include <cmath>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

// More than a node has cannot be scheduled, and Docker refuses it.
void FitToNode(double node_cores, Sizing& sizing) {
  for (std::optional<double>* cores : {&sizing.cpu_request_cores, &sizing.cpu_limit_cores}) {
    if (*cores > node_cores) *cores = node_cores;
  }
}

// An autoscaler keeps use at a share of the request, so a lower request only adds replicas.
void KeepAutoscaledRequests(const std::string& resources, const Limits& today, Sizing& sizing,
                            Reasons& reasons) {
  if (resources != "memory" && sizing.cpu_request_cores) {
    sizing.cpu_request_cores = today.requests.cpu_cores;
    reasons.emplace_back("it is autoscaled on CPU, so its CPU request stays");
  }
  if (resources.find("memory") != std::string::npos && sizing.memory_limit_bytes) {
    sizing.memory_request_bytes = today.requests.memory_bytes;
    sizing.memory_limit_bytes = std::max(sizing.memory_limit_bytes, sizing.memory_request_bytes);
    reasons.emplace_back("it is autoscaled on memory, so its memory request is not lowered");
  }
}

// A job that fills its CPUs may be serial, so it never gets more. Its memory request is its limit.
void FitToSlurm(const Container& job, const Limits& today, Sizing& sizing) {
  sizing.memory_request_bytes = sizing.memory_limit_bytes;
  sizing.cpu_limit_cores.reset();
  if (!sizing.whole_cpus) return;
  const double tasks = TasksOf(job, today).value_or(1);
  sizing.cpu_request_cores = sizing.whole_cpus =
      std::min(tasks * std::ceil(*sizing.whole_cpus / tasks),
               std::ceil(today.Claimed().vcores.value_or(HUGE_VAL)));
}

bool RequestsEqualLimits(const Limits& limits) {
  return limits.memory_bytes.own && limits.memory_bytes.own == limits.requests.memory_bytes &&
         limits.cpu_cores.own && limits.cpu_cores.own == limits.requests.cpu_cores;
}

// Its CPU request is its limit too, and a CPU limit is never lowered. Whole CPUs stay whole, since
// the static CPU manager gives CPUs of their own only to such containers.
void KeepGuaranteed(const SlicedRun& run, const Limits& today, bool keeps_cpu, Sizing& sizing,
                    Reasons& reasons) {
  sizing.memory_request_bytes = sizing.memory_limit_bytes;
  const double today_cores = today.requests.cpu_cores.value_or(today.cpu_cores.own.value_or(0));
  double cores =
      keeps_cpu ? 0 : std::max(sizing.cpu_request_cores, sizing.cpu_limit_cores).value_or(0);
  if (today_cores > 0 && today_cores == std::floor(today_cores)) {
    cores = std::min(std::ceil(cores), std::floor(run.node_cores.value_or(HUGE_VAL)));
  }
  sizing.cpu_limit_cores = cores > today_cores ? std::optional(cores) : std::nullopt;
  if (sizing.cpu_request_cores) sizing.cpu_request_cores = std::max(cores, today_cores);
  reasons.emplace_back("requests equal limits, so that its pod stays Guaranteed");
}

void KeepBurstable(Limits after, Sizing& sizing) {
  if (sizing.memory_limit_bytes) after.memory_bytes.own = sizing.memory_limit_bytes;
  if (sizing.memory_request_bytes) after.requests.memory_bytes = sizing.memory_request_bytes;
  if (sizing.cpu_limit_cores) after.cpu_cores.own = sizing.cpu_limit_cores;
  if (sizing.cpu_request_cores) after.requests.cpu_cores = sizing.cpu_request_cores;
  if (!RequestsEqualLimits(after)) return;
  if (sizing.memory_request_bytes) {
    *sizing.memory_request_bytes -= kMiB;
  } else if (sizing.cpu_request_cores) {
    sizing.cpu_limit_cores = CeilToMillicores(*sizing.cpu_request_cores + 0.001);
  }
}

}  // namespace

std::string QosOf(const Container& container) {
  std::string qos = container.ValueOf("qos");
  const std::string& cgroup = container.identity.cgroup;
  if (!qos.empty() || cgroup.find("kubepods") == std::string::npos) return qos;
  if (cgroup.find("besteffort") != std::string::npos) return "BestEffort";
  return cgroup.find("burstable") != std::string::npos ? "Burstable" : "Guaranteed";
}

std::optional<double> TasksOf(const Container& container, const Limits& limits) {
  const std::optional<double> cpus = limits.Claimed().vcores;
  const std::optional<double> cpus_per_task = ParseNumber(container.ValueOf("cpus_per_task"));
  if (cpus == 1) return 1;
  if (!cpus || !cpus_per_task || *cpus_per_task < 1) return std::nullopt;
  return std::max(1.0, std::floor(*cpus / *cpus_per_task));
}

void FitToPlatform(const Evidence& evidence, Sizing& sizing, Reasons& reasons) {
  if (evidence.newest == nullptr || !sizing.has_numbers()) return;
  const SlicedRun& run = *evidence.newest;
  const Container& container = run.container;
  const Limits& today = evidence.limits;
  if (sizing.cpu_request_cores && !sizing.whole_cpus) {
    sizing.whole_cpus = std::ceil(*sizing.cpu_request_cores);
  }
  if (container.identity.runtime == "slurm") {
    FitToSlurm(container, today, sizing);
    return;
  }
  const std::string autoscaled = container.ValueOf("autoscaled");
  const bool is_autoscaled = !autoscaled.empty() && autoscaled != "false";
  if (run.node_cores) FitToNode(*run.node_cores, sizing);
  if (is_autoscaled) KeepAutoscaledRequests(autoscaled, today, sizing, reasons);
  if (const std::optional<double> own_cores = today.cpu_cores.own) {
    sizing.cpu_limit_cores = std::max(sizing.cpu_limit_cores, sizing.cpu_request_cores);
    if (sizing.cpu_limit_cores <= own_cores) sizing.cpu_limit_cores.reset();
  }
  const std::string qos = QosOf(container);
  const bool is_in_pod = container.identity.labels.contains("pod");
  if (qos == "Guaranteed" || (qos.empty() && is_in_pod && RequestsEqualLimits(today))) {
    KeepGuaranteed(run, today, is_autoscaled && autoscaled != "memory", sizing, reasons);
  } else if (qos == "BestEffort") {
    reasons.emplace_back("this would make its BestEffort pod Burstable");
  } else if (is_in_pod) {
    KeepBurstable(today, sizing);
  }
  if (sizing.cpu_limit_cores) {
    reasons.push_back("raise its CPU limit to " + CoresInWords(*sizing.cpu_limit_cores));
  }
}

}  // namespace headroom
