#include "recorder/agent/tick.h"

#include <fmt/core.h>
#include <unistd.h>

#include "recorder/collect/collector.h"
#include "recorder/os/user_name.h"

namespace headroom {

Limits AgentSpec::limits() const {
  Limits limits{.vmem_bytes = vmem_bytes, .requests = {.vcores = vcores}};
  if (memory_bytes) limits.memory_bytes = Limit::Own(*memory_bytes);
  if (cpu_cores) limits.cpu_cores = Limit::Own(*cpu_cores);
  return limits;
}

void AgentTick::Absorb(const AgentTick& next) {
  if (sample && next.sample) {
    sample->interval_ms += next.sample->interval_ms;
    for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
      const std::optional<double> later = next.sample->amounts.Get(info.metric);
      if (!later) continue;
      const double earlier =
          info.kind == MetricKind::kRate ? sample->amounts.Get(info.metric).value_or(0) : 0;
      sample->amounts.Set(info.metric, earlier + *later);
    }
  } else if (next.sample) {
    sample = next.sample;
  }
  if (next.processes) processes = next.processes;
  crossings.insert(crossings.end(), next.crossings.begin(), next.crossings.end());
  if (crossings.size() > kMostAgentCrossings) {
    crossings.erase(crossings.begin(), crossings.end() - kMostAgentCrossings);
  }
  unix_ms = next.unix_ms;
  ended = next.ended;
  exit_code = next.exit_code;
}

AgentSetting OwnAgentSetting() {
  const Directory root("/");
  AgentSetting setting{.uid = geteuid(),
                       .user = LoginNameOf(geteuid()),
                       .node = ReadHostName(root),
                       .boot_id = ReadBootId(root),
                       .capacity = CapacityOf(NodeReader(root).Read(), {}, {}, {})};
  setting.boot_key = BootKey(setting.boot_id, setting.node);
  return setting;
}

Identity AgentIdentity(const AgentTick& tick, const AgentSetting& setting) {
  // No key of the recorder's has this form, so no agent can name one of its containers.
  std::string key = fmt::format("{} process {} {}", setting.boot_key, tick.pid, tick.start_ticks);
  if (tick.bystander) key += fmt::format(" seen by {}", setting.uid);
  Identity identity{.container_id = StableHash(key),
                    .name = tick.spec.name,
                    .runtime = "process",
                    .memory_basis = tick.spec.pss ? "pss" : "rss",
                    .labels = tick.spec.labels,
                    .pid = tick.pid,
                    .started_ms = tick.started_ms};
  identity.labels["user"] = setting.user;
  return identity;
}

Batch AgentBatch(const AgentTick& tick, const AgentSetting& setting, const std::string& parent_id) {
  Identity identity = AgentIdentity(tick, setting);
  identity.parent_id = parent_id;
  Limits limits = tick.spec.limits();
  limits.cores_per_vcore = setting.capacity.cores_per_vcore();
  Batch batch{.origin = Origin::kAgent,
              .time = {.unix_ms = tick.unix_ms},
              .interval_ms = tick.spec.interval_ms,
              .node = setting.node,
              .boot_id = setting.boot_id,
              .capacity = setting.capacity};
  AddCrossings(tick.crossings, identity.container_id, batch);
  batch.containers.push_back({std::make_shared<const Identity>(std::move(identity)),
                              std::make_shared<const Limits>(std::move(limits)), tick.sample,
                              tick.ended ? std::optional(Ending{tick.exit_code}) : std::nullopt});
  batch.containers.back().processes = tick.processes;
  return batch;
}

}  // namespace headroom
