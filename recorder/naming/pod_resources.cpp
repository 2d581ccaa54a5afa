#include "recorder/naming/pod_resources.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace headroom {
namespace {

JsonView StatusOfContainer(JsonView pod, JsonView spec) {
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const JsonView status : pod["status"][list].Items()) {
      if (status["name"].RawText() == spec["name"].RawText()) return status;
    }
  }
  return {};
}

bool IsResizeInfeasible(JsonView pod) {
  return std::ranges::any_of(pod["status"]["conditions"].Items(), [](JsonView condition) {
    return condition["type"].RawText() == "PodResizePending" &&
           condition["reason"].RawText() == "Infeasible";
  });
}

// During a resize the scheduler holds the most of what is wished, granted and in effect.
Requests HeldForContainer(JsonView pod, JsonView spec) {
  Requests held = RequestsOfResourceList(spec["resources"]["requests"]);
  const JsonView status = StatusOfContainer(pod, spec);
  if (!status["resources"].exists()) return held;
  if (IsResizeInfeasible(pod)) held = {};
  for (const JsonView list : {status["resources"]["requests"], status["allocatedResources"]}) {
    const Requests other = RequestsOfResourceList(list);
    held.memory_bytes = std::max(held.memory_bytes, other.memory_bytes);
    held.cpu_cores = std::max(held.cpu_cores, other.cpu_cores);
  }
  return held;
}

}  // namespace

void PodTotal::Add(const Requests& requests) {
  memory_bytes += requests.memory_bytes.value_or(0);
  cpu_cores += requests.cpu_cores.value_or(0);
}

void PodTotal::RaiseTo(const PodTotal& other) {
  memory_bytes = std::max(memory_bytes, other.memory_bytes);
  cpu_cores = std::max(cpu_cores, other.cpu_cores);
}

std::optional<double> ParseKubernetesQuantity(std::string_view text) {
  constexpr std::string_view kPrefixes = "KMGTPE";
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string_view unit(end, text.end());
  if (unit == "m") {
    number /= 1000;
  } else if (!unit.empty()) {
    const size_t index = kPrefixes.find(unit == "k" ? 'K' : unit.front());
    const bool binary = unit.substr(1) == "i";
    if (index == std::string_view::npos || (unit.size() > 1 && !binary)) return std::nullopt;
    number *= std::pow(binary ? 1024 : 1000, index + 1);
  }
  return number >= 0 && number < 1e18 ? std::optional(number) : std::nullopt;
}

Requests RequestsOfResourceList(JsonView list) {
  const auto amount = [](JsonView value) {
    return value.RawText().empty() ? value.Positive() : ParseKubernetesQuantity(value.RawText());
  };
  return {.memory_bytes = amount(list["memory"]), .cpu_cores = amount(list["cpu"]), .only = true};
}

PodTotal TotalOfPod(JsonView pod) {
  const JsonView spec = pod["spec"];
  PodTotal total;
  PodTotal while_starting;
  // Init containers run one at a time, each beside the sidecars that come before it.
  for (const JsonView container : spec["initContainers"].Items()) {
    PodTotal step = total;
    step.Add(HeldForContainer(pod, container));
    while_starting.RaiseTo(step);
    if (container["restartPolicy"].RawText() == "Always") total = step;
  }
  for (const JsonView container : spec["containers"].Items()) {
    total.Add(HeldForContainer(pod, container));
  }
  total.RaiseTo(while_starting);
  const Requests pod_level = RequestsOfResourceList(spec["resources"]["requests"]);
  total = {pod_level.memory_bytes.value_or(total.memory_bytes),
           pod_level.cpu_cores.value_or(total.cpu_cores)};
  total.Add(RequestsOfResourceList(spec["overhead"]));
  return total;
}

}  // namespace headroom
