#include "recorder/agent/wire.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "schema/model/error.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

// Not the ordered kind, whose objects copy their members recursively as they grow.
using Wire = nlohmann::json;

constexpr int64_t kWireVersion = 1;
constexpr int64_t kLargestPid = 1 << 22;
// An agent sends only what is fresh, and this leaves it time to get here.
constexpr int64_t kOldestAcceptedMs = kOldestAgentTickMs + (15 * kSecondMs);
constexpr std::array kAgentMetrics{Metric::kCpu,       Metric::kCpuSystem, Metric::kDiskRead,
                                   Metric::kDiskWrite, Metric::kMemory,    Metric::kMemoryPeak,
                                   Metric::kVmem,      Metric::kPids};

template <typename Number>
Wire OrNull(std::optional<Number> number) {
  return number ? Wire(*number) : Wire();
}

[[noreturn]] void RefuseField(std::string_view key) {
  throw Error(fmt::format("its {} is missing or out of range", key));
}

const Wire& FieldIn(const Wire& object, std::string_view key) {
  static const Wire absent;
  const auto found = object.find(std::string(key));
  return found == object.end() ? absent : *found;
}

std::optional<double> MaybeNumberIn(const Wire& object, std::string_view key, double least,
                                    double most) {
  const Wire& field = FieldIn(object, key);
  if (field.is_null()) return std::nullopt;
  if (!field.is_number() || field.get<double>() < least || field.get<double>() > most) {
    RefuseField(key);
  }
  return field.get<double>();
}

int64_t IntegerIn(const Wire& object, std::string_view key, int64_t least, int64_t most) {
  const auto number =
      MaybeNumberIn(object, key, static_cast<double>(least), static_cast<double>(most));
  if (!number) RefuseField(key);
  return static_cast<int64_t>(*number);
}

bool FlagIn(const Wire& object, std::string_view key) {
  const Wire& field = FieldIn(object, key);
  if (!field.is_boolean()) RefuseField(key);
  return field.get<bool>();
}

AgentSpec DecodeTerms(const Wire& wire) {
  const Wire& name = FieldIn(wire, "name");
  AgentSpec spec{.name = name.is_string() ? name.get<std::string>() : "",
                 .pss = FlagIn(wire, "pss"),
                 .interval_ms = IntegerIn(wire, "interval_ms", 100, kDayMs),
                 .memory_bytes = MaybeNumberIn(wire, "memory_bytes", 1, kMostAgentBytes),
                 .vmem_bytes = MaybeNumberIn(wire, "vmem_bytes", 1, kMostAgentBytes),
                 .cpu_cores = MaybeNumberIn(wire, "cpu_cores", kFewestAgentCores, kMostAgentCores),
                 .vcores = MaybeNumberIn(wire, "vcores", kFewestAgentCores, kMostAgentCores)};
  if (spec.name.empty() || spec.name.size() > kLongestAgentNameBytes) RefuseField("name");
  const Wire& labels = FieldIn(wire, "labels");
  if (!labels.is_object() || labels.size() > kMostAgentLabels) RefuseField("labels");
  for (const auto& [key, value] : labels.get_ref<const Wire::object_t&>()) {
    if (key.empty() || !value.is_string()) RefuseField("labels");
    const auto& text = value.get_ref<const std::string&>();
    if (key.size() + text.size() > kLongestAgentLabelBytes) RefuseField("labels");
    spec.labels[key] = text;
  }
  return spec;
}

Sample DecodeSample(const Wire& wire, int64_t longest_ms) {
  Sample sample{IntegerIn(wire, "interval_ms", 1, longest_ms), {}};
  for (const Metric metric : kAgentMetrics) {
    const MetricInfo& info = Info(metric);
    double most = metric == Metric::kPids ? kLargestPid : kMostAgentBytes;
    if (info.unit == Unit::kCores) {
      most = kMostAgentCores * static_cast<double>(sample.interval_ms) * 1000;
    }
    sample.amounts.Set(metric, MaybeNumberIn(wire, info.column, 0, most));
  }
  return sample;
}

std::shared_ptr<const ProcessList> DecodeProcesses(const Wire& wire, int64_t longest_ms) {
  const Wire& text = FieldIn(wire, "groups");
  const auto groups = DecodeProcessGroups(text.is_string() ? text.get<std::string>() : "");
  if (!groups) RefuseField("processes");
  return std::make_shared<const ProcessList>(
      ProcessList{IntegerIn(wire, "interval_ms", 1, longest_ms), *groups});
}

Crossing DecodeCrossing(const Wire& wire, int64_t latest_ms, int64_t longest_ms) {
  return {
      FlagIn(wire, "starts"),
      FlagIn(wire, "of_vmem"),
      FlagIn(wire, "at_once"),
      MaybeNumberIn(wire, "bytes", 0, kMostAgentBytes).value_or(0),
      MaybeNumberIn(wire, "limit_bytes", 0, kMostAgentBytes).value_or(0),
      IntegerIn(wire, "duration_ms", 0, longest_ms),
      std::clamp(IntegerIn(wire, "unix_ms", 0, INT64_MAX / 2), latest_ms - longest_ms, latest_ms)};
}

}  // namespace

std::filesystem::path AgentSocketOf(const std::filesystem::path& database) {
  std::error_code failure;
  const std::filesystem::path whole = std::filesystem::absolute(database, failure);
  const std::filesystem::path real = std::filesystem::weakly_canonical(whole, failure);
  return (failure ? whole : real).string() + ".sock";
}

std::string EncodeAgentTick(const AgentTick& tick) {
  const AgentSpec& spec = tick.spec;
  Wire wire{{"version", kWireVersion},
            {"name", spec.name},
            {"labels", spec.labels},
            {"pss", spec.pss},
            {"interval_ms", spec.interval_ms},
            {"memory_bytes", OrNull(spec.memory_bytes)},
            {"vmem_bytes", OrNull(spec.vmem_bytes)},
            {"cpu_cores", OrNull(spec.cpu_cores)},
            {"vcores", OrNull(spec.vcores)},
            {"pid", tick.pid},
            {"start_ticks", tick.start_ticks},
            {"started_ms", tick.started_ms},
            {"bystander", tick.bystander},
            {"unix_ms", tick.unix_ms},
            {"previous_ms", tick.previous_ms},
            {"crossings", Wire::array()},
            {"ended", tick.ended},
            {"exit_code", OrNull(tick.exit_code)}};
  if (tick.sample) {
    Wire& sample = wire["sample"];
    sample["interval_ms"] = tick.sample->interval_ms;
    for (const Metric metric : kAgentMetrics) {
      sample[std::string(Info(metric).column)] = OrNull(tick.sample->amounts.Get(metric));
    }
  }
  if (tick.processes) {
    wire["processes"] = {{"interval_ms", tick.processes->interval_ms},
                         {"groups", EncodeProcessGroups(tick.processes->groups)}};
  }
  for (const Crossing& each : tick.crossings) {
    wire["crossings"].push_back({{"starts", each.starts},
                                 {"of_vmem", each.of_vmem},
                                 {"at_once", each.at_once},
                                 {"bytes", each.bytes},
                                 {"limit_bytes", each.limit_bytes},
                                 {"duration_ms", each.duration_ms},
                                 {"unix_ms", each.unix_ms}});
  }
  return wire.dump(-1, ' ', false, Wire::error_handler_t::replace);
}

AgentTick DecodeAgentTick(std::string_view message, const Instant& now) {
  if (message.size() > kLongestAgentMessageBytes) throw Error("it is too long");
  const Wire wire = Wire::parse(message, nullptr, false);
  if (!wire.is_object()) throw Error("it is not a JSON object");
  if (FieldIn(wire, "version") != kWireVersion) {
    throw Error("it is from another version of headroom: restart the recorder after an upgrade");
  }
  // Nothing has lasted longer than the machine has been up.
  const int64_t longest_ms = now.boot_ms + kSecondMs;
  AgentTick tick{.spec = DecodeTerms(wire),
                 .pid = IntegerIn(wire, "pid", 1, kLargestPid),
                 .start_ticks = IntegerIn(wire, "start_ticks", 0, longest_ms / kClockTickMs),
                 .bystander = FlagIn(wire, "bystander"),
                 .unix_ms = IntegerIn(wire, "unix_ms", now.unix_ms - kOldestAcceptedMs,
                                      now.unix_ms + kSecondMs),
                 .previous_ms = IntegerIn(wire, "previous_ms", 0, INT64_MAX / 2),
                 .ended = FlagIn(wire, "ended"),
                 .exit_code = MaybeNumberIn(wire, "exit_code", 0, 255)};
  // The clock may have been set since the start, so that is brought into range and not refused.
  tick.started_ms = std::clamp(IntegerIn(wire, "started_ms", INT64_MIN / 2, INT64_MAX / 2),
                               tick.unix_ms - longest_ms, tick.unix_ms);
  if (const Wire& sample = FieldIn(wire, "sample"); !sample.is_null()) {
    tick.sample = DecodeSample(sample, longest_ms);
  }
  if (const Wire& processes = FieldIn(wire, "processes"); !processes.is_null()) {
    tick.processes = DecodeProcesses(processes, longest_ms);
  }
  const Wire& crossings = FieldIn(wire, "crossings");
  if (!crossings.is_array() || crossings.size() > kMostAgentCrossings) RefuseField("crossings");
  for (const Wire& each : crossings) {
    tick.crossings.push_back(DecodeCrossing(each, tick.unix_ms, longest_ms));
  }
  return tick;
}

}  // namespace headroom
