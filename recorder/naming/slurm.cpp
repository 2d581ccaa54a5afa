#include "recorder/naming/slurm.h"

#include <fmt/core.h>

#include "recorder/naming/host_files.h"
#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

bool IsSluid(std::string_view name) {
  return name.size() == 14 && name.front() == 's' &&
         ConsistsOf(name.substr(1), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

// The job's own cpuset. It is no limit when it is the whole machine, but is still what was granted.
std::optional<double> CpusOfJob(const Directory& root, const std::string& cgroup) {
  std::optional<std::string_view> text = root.Read("sys/fs/cgroup" + cgroup + "/cpuset.cpus");
  if (!text) text = root.Read("sys/fs/cgroup/cpuset" + cgroup + "/cpuset.cpus");
  double cpus = 0;
  for (std::string_view rest = Trim(text.value_or("")); !rest.empty();) {
    std::string_view range = TakeUntil(rest, ',');
    const std::optional<int64_t> first = ParseDigits(TakeUntil(range, '-'));
    const std::optional<int64_t> last = range.empty() ? first : ParseDigits(range);
    if (!first || !last || *last < *first) return std::nullopt;
    cpus += static_cast<double>(*last - *first) + 1;
  }
  return cpus > 0 ? std::optional(cpus) : std::nullopt;
}

std::optional<int64_t> UidOfProcess(const Directory& root, int64_t pid) {
  std::string_view status = root.Read(fmt::format("proc/{}/status", pid)).value_or("");
  while (!status.empty()) {
    std::string_view line = TakeUntil(status, '\n');
    if (TakeUntil(line, '\t') == "Uid:") return ParseDigits(TakeUntil(line, '\t'));
  }
  return std::nullopt;
}

// A v2 path has no uid, and the job's oldest process is root's slurmstepd, so a task must tell.
std::optional<int64_t> UidOfTasks(const Directory& root, const std::string& cgroup) {
  const Directory job = root.Below("sys/fs/cgroup" + cgroup);
  std::optional<int64_t> uid;
  for (const std::string& step : job.List("")) {
    if (!step.starts_with("step_")) continue;
    const Directory tasks = job.Below(step + "/user");
    for (const std::string& task : tasks.List("")) {
      if (!task.starts_with("task_")) continue;
      std::string_view members = tasks.Read(task + "/cgroup.procs").value_or("");
      const std::optional<int64_t> pid = ParseDigits(TakeUntil(members, '\n'));
      const std::optional<int64_t> owner = pid ? UidOfProcess(root, *pid) : std::nullopt;
      if (owner > 0) return owner;
      // Root keeps a process in this step, whoever owns the job.
      if (owner && step != "step_extern") uid = owner;
    }
  }
  return uid;
}

std::optional<Classification> ClassifySlurm(std::string_view path) {
  const std::string_view leaf = LeafOf(path);
  const std::string_view parent = LeafOf(ParentOf(path));
  const bool on_v1 =
      parent.starts_with("uid_") && LeafOf(ParentOf(ParentOf(path))).starts_with("slurm");
  if (!on_v1 && !parent.ends_with("slurmstepd.scope")) return std::nullopt;
  const std::string_view number = Between(leaf, "job_", "");
  if (!ParseDigits(number) && !IsSluid(leaf)) return std::nullopt;
  return Classification{.description = {.runtime = "slurm",
                                        .runtime_id = std::string(number.empty() ? leaf : number),
                                        .name = std::string(leaf)}};
}

SlurmNode NodeInPath(std::string_view path) {
  const std::string_view on_v2 = Between(LeafOf(ParentOf(path)), "", "_slurmstepd.scope");
  const std::string_view on_v1 = Between(LeafOf(ParentOf(ParentOf(path))), "slurm_", "");
  return {std::string(on_v2.empty() ? on_v1 : on_v2), IsSluid(LeafOf(path))};
}

// Whether --slurm-jobs has named the job and its user.
bool LearnFromJobListing(const SlurmJobs& jobs, Description& description) {
  if (const auto job = jobs.find(description.runtime_id); job != jobs.end()) {
    for (const auto& [key, value] : job->second) description.labels[key] = value;
    description.workload = WorkloadOfSlurmJob(description.labels);
  }
  return !description.workload.empty();
}

NextLook LookUpSlurm(HostFiles& files, Snapshots& snapshots, ResolverState& state) {
  const LookupRequest& request = state.request;
  Description& description = state.description;
  snapshots.slurm_node.SetIfChanged(NodeInPath(request.cgroup));
  const bool is_listed = LearnFromJobListing(*snapshots.slurm_jobs.Get(), description);
  if (request.ended) return NextLook::kNever;
  description.requests.memory_bytes = request.limits.memory_bytes.own;
  if (const std::optional<double> cpus = CpusOfJob(files.root(), request.cgroup)) {
    description.requests.cpu_cores = cpus;
  }
  if (is_listed || UidInPath(request.cgroup)) return NextLook::kLater;
  const auto user = description.labels.find("user");
  if (user != description.labels.end() && user->second != files.UserName(0)) {
    return NextLook::kLater;
  }
  const std::optional<int64_t> uid = UidOfTasks(files.root(), request.cgroup);
  if (uid) description.labels["user"] = files.UserName(*uid);
  // A task starts as root, and then becomes its user.
  return uid > 0 ? NextLook::kLater : NextLook::kSoon;
}

}  // namespace

constinit const Runtime kSlurmRuntime{
    .name = "slurm",
    .classify = ClassifySlurm,
    .look_up = LookUpSlurm,
    .snapshots_version = [](const Snapshots& snapshots) { return snapshots.slurm_jobs.version(); },
    .has_unique_workloads = true,
    .reads_home_folders = false};

}  // namespace headroom
