#include "tests/support/runc_lab.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>
#include <stdexcept>
#include <tuple>

#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr const char* kStaticBusybox = "/bin/busybox";

struct CallersCgroup {
  std::string mount;
  std::string path;  // Empty at the root; else it ends in a slash.
  [[nodiscard]] std::string folder() const { return mount + "/" + path; }
};

// By controller; "" is the v2 tree. This is an oracle, so it shares no code with the recorder.
std::map<std::string, CallersCgroup> CallersCgroups() {
  std::map<std::string, CallersCgroup> cgroups;
  const std::string membership = ReadFile("/proc/self/cgroup");
  for (std::string_view lines = membership; !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    TakeUntil(line, ':');
    const std::string controllers = ReplaceAll(std::string(TakeUntil(line, ':')), "name=", "");
    CallersCgroup cgroup{"/sys/fs/cgroup", line == "/" ? "" : std::string(line.substr(1)) + "/"};
    if (!RuncLab::IsV2()) cgroup.mount += "/" + (controllers.empty() ? "unified" : controllers);
    std::string_view rest = controllers;
    do {
      cgroups[std::string(TakeUntil(rest, ','))] = cgroup;
    } while (!rest.empty());
  }
  return cgroups;
}

CallersCgroup CallersCgroupFor(const std::string& controller) {
  return CallersCgroups()[RuncLab::IsV2() ? "" : controller];
}

Json RuncResources(const RuncOptions& options) {
  constexpr int64_t kPeriodUs = 100'000;
  Json resources = Json::object();
  if (options.memory_limit_bytes > 0) {
    resources["memory"]["limit"] = options.memory_limit_bytes;
    // With swap to spill into, nothing would be killed.
    if (RuncLab::IsV2()) {
      resources["memory"]["swap"] = options.memory_limit_bytes;
    } else {
      resources["memory"]["swappiness"] = 0;
    }
  }
  if (options.cpu_limit_cores > 0) {
    resources["cpu"] = {{"quota", std::llround(options.cpu_limit_cores * kPeriodUs)},
                        {"period", kPeriodUs}};
  }
  if (options.pids_limit > 0) resources["pids"]["limit"] = options.pids_limit;
  return resources;
}

Json RuncConfig(const std::string& cgroups_path, const RuncOptions& options) {
  Json config = Json::parse(R"({
    "ociVersion": "1.0.2",
    "root": {"path": "root"},
    "process": {"args": ["sh", "-c", "exec sh </commands"], "cwd": "/", "env": ["PATH=/bin"],
                "user": {"uid": 0, "gid": 0}},
    "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
               {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
    "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "network"}]}})");
  Json& platform = config["linux"];
  platform["cgroupsPath"] = cgroups_path;
  platform["resources"] = RuncResources(options);
  if (struct stat disk{}; !options.disk.empty() && stat(options.disk.c_str(), &disk) == 0) {
    const Json device{
        {"path", "/dev/disk"},          {"type", "b"},   {"major", major(disk.st_rdev)},
        {"minor", minor(disk.st_rdev)}, {"allow", true}, {"access", "rw"}};
    platform["devices"].push_back(device);
    platform["resources"]["devices"].push_back(device);
  }
  return config;
}

}  // namespace

bool RuncLab::IsV2() { return std::filesystem::exists("/sys/fs/cgroup/cgroup.controllers"); }

std::string RuncLab::WhyUnavailable() {
  if (geteuid() != 0) return "containers need root";
  if (!HasProgram("runc")) return "runc is not installed";
  if (access(kStaticBusybox, X_OK) != 0 || RunProcess({"ldd", kStaticBusybox}).status == 0) {
    return "busybox-static is not installed";
  }
  for (const char* controller : {"cpu", "cpuacct", "memory", "pids"}) {
    if (access(CallersCgroupFor(controller).folder().c_str(), W_OK) != 0) {
      return fmt::format("this process has no {} cgroup that it may write", controller);
    }
  }
  const std::string own = CallersCgroupFor("").folder();
  if (IsV2() && ReadFile(own + "cgroup.subtree_control") != ReadFile(own + "cgroup.controllers")) {
    return "runc would switch controllers on in this process's cgroup; tests/guest/run covers v2";
  }
  if (RunProcess({"unshare", "--mount", "--net", "--pid", "true"}).status != 0) {
    return "this process may not make namespaces";
  }
  return "";
}

RuncLab::RuncLab()
    : name_(fmt::format("headroom-test-{}-{:x}", getpid(), std::random_device()())) {}

RuncLab::~RuncLab() {
  for (const auto& [controller, cgroup] : CallersCgroups()) {
    const std::string folder = cgroup.folder() + name_;
    Eventually(
        [&] {
          // A test that fails can leave a folder that it made ahead of runc.
          std::error_code absent;
          for (const auto& child : std::filesystem::directory_iterator(folder, absent)) {
            rmdir(child.path().c_str());
          }
          return rmdir(folder.c_str()) == 0 || errno != EBUSY;
        },
        10);
  }
}

std::string RuncLab::Glob(const std::string& controller) const {
  return CallersCgroupFor(controller).path + name_ + "/*";
}

// runc puts a relative path beneath the caller on v1, but beside it on v2.
std::string RuncLab::CgroupsPath(const std::string& container) const {
  return (IsV2() ? "/" + CallersCgroupFor("").path : "") + name_ + "/" + container;
}

std::string RuncLab::Folder(const std::string& controller) const {
  return CallersCgroupFor(controller).folder() + name_;
}

RuncContainer::RuncContainer(const RuncLab& lab, std::string name, const RuncOptions& options)
    : lab_(lab), name_(std::move(name)) {
  MakeBusyboxRoot(bundle_ / "root");
  bundle_.Write("config.json", RuncConfig(lab.CgroupsPath(name_), options).dump());
  // The shell ends when this pipe closes, so the container does not outlive a test that crashes.
  const std::string pipe = bundle_ / "root/commands";
  mkfifo(pipe.c_str(), 0600);
  commands_ = Descriptor(open(pipe.c_str(), O_RDWR | O_CLOEXEC));
  runc_ = std::make_unique<Process>(RuncCommand({"run", "--bundle", bundle_.path()}));
  try {
    Run("true");
  } catch (const std::exception&) {
    Delete();
    throw;
  }
}

RuncContainer::~RuncContainer() {
  try {
    Delete();
  } catch (const std::exception& failure) {
    ADD_FAILURE() << failure.what();
  }
}

void RuncContainer::Delete() {
  RunProcess(RuncCommand({"delete", "--force"}));
  runc_.reset();
}

void RuncContainer::Send(const std::string& line) const {
  const std::string text = line + "\n";
  if (write(commands_.get(), text.data(), text.size()) != std::ssize(text)) {
    throw std::runtime_error("cannot write to the shell of " + name_);
  }
}

int RuncContainer::Run(const std::string& line) {
  const std::string answer = fmt::format("/status-{}", ++lines_run_);
  Send(fmt::format("{}\necho $? >{}", line, answer));
  const std::string file = bundle_ / ("root" + answer);
  if (!Eventually([&] { return ReadFile(file).ends_with('\n'); }, 60)) {
    throw std::runtime_error(fmt::format("{} did not finish `{}`: {}", name_, line, runc_->err()));
  }
  return std::stoi(ReadFile(file));
}

std::vector<std::string> RuncContainer::RuncCommand(std::vector<std::string> words) const {
  words.insert(words.begin(), {"runc", "--root", bundle_ / "state"});
  words.push_back(name_);
  return words;
}

std::string RuncContainer::Runc(std::vector<std::string> words) const {
  const Finished finished = RunProcess(RuncCommand(std::move(words)));
  if (finished.status != 0) throw std::runtime_error(finished.err);
  return finished.out;
}

void RuncContainer::Update(std::vector<std::string> options) const {
  options.insert(options.begin(), "update");
  std::ignore = Runc(std::move(options));
}

Json RuncContainer::Stats() const { return Json::parse(Runc({"events", "--stats"})).at("data"); }

int64_t RuncContainer::Pid() const { return Json::parse(Runc({"state"})).at("pid"); }

std::vector<std::string> RuncContainer::MemberFiles() const {
  std::vector<std::string> files;
  for (const auto& [controller, cgroup] : CallersCgroups()) {
    const std::string file = fmt::format("{}/{}/cgroup.procs", lab_.Folder(controller), name_);
    if (std::filesystem::exists(file)) files.push_back(file);
  }
  return files;
}

double RuncContainer::Kernel(const std::string& controller, const std::string& file,
                             const std::string& key) const {
  const std::string path = fmt::format("{}/{}/{}", lab_.Folder(controller), name_, file);
  std::istringstream words(ReplaceAll(ReadFile(path), "=", " "));
  for (std::string word; word != key && words >> word;) {
  }
  double number = 0;
  if (!(words >> number)) throw std::runtime_error(fmt::format("no number {} in {}", key, path));
  return number;
}

void MakeBusyboxRoot(const std::filesystem::path& root) {
  std::filesystem::create_directories(root / "bin");
  std::filesystem::copy_file(kStaticBusybox, root / "bin/busybox");
  for (const char* command : {"sh", "dd", "nc", "sleep"}) {
    std::filesystem::create_symlink("busybox", root / "bin" / command);
  }
}

}  // namespace headroom
