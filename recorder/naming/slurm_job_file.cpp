#include "recorder/naming/slurm_job_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "recorder/naming/growing_file.h"
#include "recorder/naming/metadata_file.h"
#include "recorder/naming/slurm_hosts.h"
#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr int64_t kLargestSlurmListingBytes = 16 * kMiB;

class SlurmJobFile {
 public:
  SlurmJobFile(std::filesystem::path path, std::shared_ptr<Snapshots> snapshots)
      : path_(std::move(path)), snapshots_(std::move(snapshots)) {}

  // Whether it has changed the snapshot of jobs.
  bool Follow() {
    try {
      const bool has_changed = Publish(ReadNews());
      trouble_.clear();
      return has_changed;
    } catch (const Error& error) {
      if (std::exchange(trouble_, error.what()) != error.what()) {
        Log(fmt::format("cannot use the Slurm jobs in {}: {}", path_.native(), trouble_));
      }
      return false;
    }
  }

 private:
  // Of a log, the new records. Of a listing that has changed, all.
  std::vector<SlurmRecord> ReadNews() {
    Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) throw Error(LastSystemError());
    std::string start(64, '\0');
    start.resize(std::max<ssize_t>(pread(file.get(), start.data(), start.size(), 0), 0));
    if (!start.empty()) is_log_ = IsJobCompletionLog(start);
    if (is_log_) {
      const std::string lines = log_.ReadNewLines(std::move(file));
      // A full disk can leave a line without its start.
      return ParseSlurmListing(
          std::string_view(lines).substr(std::min(lines.find("JobId="), lines.size())));
    }
    if (!changes_.HasChanged(file)) {
      if (!trouble_.empty()) throw Error(trouble_);
      return {};
    }
    const std::optional<std::string> text = ReadRegularFile(file, kLargestSlurmListingBytes);
    if (text) return ParseSlurmListing(*text);
    throw Error(errno == EFBIG ? "it is over 16 MiB; list only this node's jobs"
                               : "it is not a regular file");
  }

  bool Publish(const std::vector<SlurmRecord>& jobs) {
    if (jobs.empty()) return false;
    const SlurmNode node = *snapshots_->slurm_node.Get();
    const std::string host = node.name.empty() ? *snapshots_->node_name.Get() : node.name;
    const auto ran_here = [&](const SlurmRecord& job) {
      return HostListHas(job.nodes, host) || HostListHas(job.nodes, host.substr(0, host.find('.')));
    };
    // Slurm may know this node by another name. Until a job has ours, none is ruled out.
    knows_its_name_ = knows_its_name_ || std::ranges::any_of(jobs, ran_here);
    SlurmJobs living;
    std::set<SlurmRecord> finished;
    for (const SlurmRecord& job : jobs) {
      const bool is_here = ran_here(job);
      if (knows_its_name_ && !is_here && !job.nodes.empty()) continue;
      if (node.uses_sluids && job.sluid.empty()) {
        LogOnce(
            "Slurm names its cgroups by SLUID, which --slurm-jobs does not list; add that column, "
            "or set CgroupJobIdPaths=yes in cgroup.conf");
      }
      if (std::optional<FinishedRun> run = FinishedSlurmJob(job)) {
        if (!is_log_) finished.insert(job);
        // Under a SLUID it may be on record already, and would be added a second time.
        run->is_on_this_node = is_here && job.sluid.empty() && !node.uses_sluids;
        if (!posted_.contains(job)) Post(std::move(*run), job.sluid);
      } else {
        living[job.id] = LabelsOfSlurmJob(job);
        if (!job.sluid.empty()) living[job.sluid] = LabelsOfSlurmJob(job);
      }
    }
    posted_ = std::move(finished);
    return snapshots_->slurm_jobs.SetIfChanged(living);
  }

  void Post(FinishedRun run, const std::string& sluid) {
    snapshots_->finished_runs.Post(run);
    if (sluid.empty()) return;
    run.description.runtime_id = sluid;
    snapshots_->finished_runs.Post(std::move(run));
  }

  std::filesystem::path path_;
  std::shared_ptr<Snapshots> snapshots_;
  GrowingFile log_{kLargestSlurmListingBytes};
  ChangeDetector changes_;
  bool is_log_ = false;
  bool knows_its_name_ = false;
  std::set<SlurmRecord> posted_;  // Of the last listing.
  std::string trouble_;
};

}  // namespace

Worker::Step FollowSlurmJobs(const std::filesystem::path& path,
                             std::shared_ptr<Snapshots> snapshots, std::function<void()> wake) {
  return [file = std::make_shared<SlurmJobFile>(path, std::move(snapshots)),
          wake = std::move(wake)](int64_t /*now_ms*/, const std::stop_token& /*stop*/) {
    if (file->Follow()) wake();
    return kSecondMs;
  };
}

}  // namespace headroom
