#include "recorder/collect/yarn_pid_files.h"

#include <fmt/core.h>

#include <chrono>
#include <system_error>

#include "recorder/os/log.h"
#include "recorder/sources/parse.h"

namespace headroom {
namespace {

std::optional<int64_t> ModifiedMs(const Directory& folder, const std::string& file) {
  const std::optional<struct stat> status = folder.Stat(file);
  if (!status) return std::nullopt;
  return (status->st_mtim.tv_sec * 1000) + (status->st_mtim.tv_nsec / 1'000'000);
}

std::optional<YarnLaunch> ReadLaunch(const Directory& application, const std::string& yarn_id) {
  const std::string pid_file = fmt::format("{0}/{0}.pid", yarn_id);
  const std::string exit_file = pid_file + ".exitcode";
  const Count pid = ParseCount(application.Read(pid_file));
  const std::optional<int64_t> written_ms = ModifiedMs(application, pid_file);
  if (!pid || *pid <= 1 || !written_ms) return std::nullopt;
  YarnLaunch launch{*pid, *written_ms, ParseCount(application.Read(exit_file))};
  // An exit code from before the pid is that of an earlier launch.
  if (launch.exit_code && ModifiedMs(application, exit_file) < written_ms) launch.exit_code.reset();
  return launch;
}

void ReadLocalDir(const Directory& local_dir, YarnLaunches& launches) {
  const Directory applications = local_dir.Below("nmPrivate");
  const bool listed = applications.ForEachFolder("", [&](std::string_view name, uint64_t) {
    if (!name.starts_with("application_")) return;
    const Directory application = applications.Below(name);
    for (const std::string& yarn_id : application.List("")) {
      const std::optional<YarnLaunch> launch = ReadLaunch(application, yarn_id);
      // A relaunch may use another disk.
      if (launch && launch->written_ms >= launches[yarn_id].written_ms) launches[yarn_id] = *launch;
    }
  });
  if (listed) return;
  const std::string cause = LastSystemError();
  LogOnce(fmt::format("cannot list {}: {}; --yarn-local-dir needs the NodeManager's user or root",
                      applications.path().string(), cause));
}

YarnLaunches ReadLocalDirs(const Directory& host_root,
                           const std::vector<std::filesystem::path>& local_dirs) {
  YarnLaunches launches;
  for (const std::filesystem::path& folder : local_dirs) {
    const Directory on_host = host_root.Below(folder.relative_path().native());
    ReadLocalDir(folder.is_absolute() && on_host.Has("") ? on_host : Directory(folder), launches);
  }
  return launches;
}

}  // namespace

const YarnLaunches& YarnPidFiles::Read(int64_t timeout_ms) {
  if (reading_.valid()) {
    // A disk that has kept one tick waiting is not waited for again until it has answered.
    timeout_ms = 0;
  } else {
    try {
      reading_ = std::async(std::launch::async, ReadLocalDirs, host_root_, local_dirs_);
    } catch (const std::system_error& failure) {
      LogOnce(fmt::format("cannot read YARN's pid files: {}", failure.what()));
      return latest_;
    }
  }
  if (reading_.wait_for(std::chrono::milliseconds(timeout_ms)) == std::future_status::ready) {
    latest_ = reading_.get();
  }
  return latest_;
}

}  // namespace headroom
