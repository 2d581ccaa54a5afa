#include "tests/support/simulated_cluster.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <deque>
#include <numbers>
#include <random>

#include "recorder/os/http_session.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "tools/push/write_request.h"

namespace headroom {
namespace {

// Prometheus takes samples only up to an hour behind its newest.
constexpr int64_t kUploadSliceMs = 50 * kMinuteMs;
constexpr int64_t kLeakMs = 5 * kHourMs;
constexpr int64_t kRestartPauseMs = 40 * kSecondMs;
constexpr int kCoresOfNode = 4;

using Points = std::vector<SeriesPoint>;

class RemoteWriter {
 public:
  explicit RemoteWriter(const Engine& engine) : url_(engine.write_url) {}

  void Add(std::string_view name, const Labels& labels, const Points& points) {
    if (points.empty()) return;
    samples += std::ssize(points);
    AppendSeries(message_, {.name = std::string(name)}, labels, points);
    if (std::ssize(message_) > 4 * kMiB) Send();
  }
  void Send() {
    if (message_.empty()) return;
    const std::string body = CompressedRequest(std::exchange(message_, {}));
    std::string reply;
    const HttpOutcome outcome =
        session_.Make({url_,
                       {"Content-Encoding: snappy", "Content-Type: application/x-protobuf"},
                       body,
                       10 * kMinuteMs,
                       "",
                       [&](std::string_view piece) { reply += piece; }});
    if (outcome.status / 100 != 2) throw Error("the upload failed: " + outcome.trouble + reply);
  }

  int64_t samples = 0;

 private:
  std::string url_;
  HttpSession session_;
  std::string message_;
};

Labels With(Labels labels, const Labels& more) {
  for (const auto& [key, value] : more) labels[key] = value;
  return labels;
}

// At each scrape within `times`.
template <typename ValueAt>
Points Scraped(const Window& times, int64_t scrape_ms, int64_t phase_ms, const ValueAt& value_at) {
  Points points;
  for (int64_t at_ms = FloorTo(times.from_ms - phase_ms, scrape_ms) + scrape_ms + phase_ms;
       at_ms <= times.to_ms; at_ms += scrape_ms) {
    points.push_back({at_ms, static_cast<double>(value_at(at_ms))});
  }
  return points;
}

class SimulatedWorkload {
 public:
  SimulatedWorkload(const ClusterShape& shape, int number)
      : shape_(shape),
        number_(number),
        kind_(std::min(4, number % shape.variety)),
        random_(number) {
    name_ =
        fmt::format("{}-{}", std::array{"steady", "bursty", "leaky", "cron", "web"}[kind_], number);
    level_cores_ = 0.2 + (static_cast<double>(random_() % 100) / 50);
    period_ms_ =
        std::array{1000 * kDayMs, shape.rollout_ms, kLeakMs, 6 * kHourMs, shape.rollout_ms}[kind_];
    run_.to_ms = shape.window.from_ms - kHourMs -
                 static_cast<int64_t>(random_() % std::min(period_ms_ / 2, 80 * kHourMs));
    StartRun(run_.to_ms);
  }

  void Upload(Window slice, RemoteWriter& writer) {
    while (true) {
      UploadUse(Intersection(slice, run_), writer);
      const int64_t next_ms = run_.from_ms + period_ms_;
      UploadState(Intersection(slice, {run_.from_ms, next_ms}), writer);
      if (next_ms >= slice.to_ms) return;
      StartRun(next_ms);
    }
  }

  int64_t oom_kills = 0;

 private:
  void StartRun(int64_t start_ms) {
    const bool is_restart = kind_ == 2 && !pod_.empty();
    last_end_ms_ = run_.to_ms;
    run_ = {start_ms, start_ms + (kind_ == 3 ? 12 * kMinuteMs : period_ms_ - kRestartPauseMs)};
    if (is_restart) {
      ++restarts_;
      oom_kills += shape_.window.Holds(last_end_ms_) ? 1 : 0;
    } else {
      owner_ = fmt::format("{}-{}", name_,
                           kind_ == 3 ? std::to_string(start_ms / kMinuteMs) : Letters(9));
      pod_ = {{"cluster", shape_.name},
              {"namespace", fmt::format("team-{}", number_ / shape_.workloads_per_namespace)},
              {"pod", owner_ + "-" + Letters(5)}};
      uid_ = fmt::format("{:08x}-0000-4000-8000-{:012x}", random_(), random_());
    }
    const std::string id = fmt::format("{0:08x}{1:08x}{2:08x}{3:08x}{3:08x}{2:08x}{1:08x}{0:08x}",
                                       random_(), random_(), random_(), random_());
    pod_cgroup_ = With(pod_, {{"job", "kubelet"},
                              {"metrics_path", "/metrics/cadvisor"},
                              {"node", Node()},
                              {"instance", Node() + ":10250"},
                              {"id", "/kubepods/burstable/pod" + uid_}});
    cgroup_ = With(pod_cgroup_, {{"container", "app"},
                                 {"name", id},
                                 {"image", "example.org/" + name_},
                                 {"id", pod_cgroup_["id"] + "/" + id}});
    if (!shape_.has_ids) {
      for (const char* label : {"id", "name"}) cgroup_.erase(label);
    }
    read_ms_ = start_ms;
    next_read_ms_ = start_ms + (5 * kSecondMs);
    cpu_s_ = peak_bytes_ = 0;
  }

  std::string Letters(size_t count) {
    std::string text(count, ' ');
    for (char& letter : text) letter = "456789bcdf"[random_() % 10];
    return text;
  }
  [[nodiscard]] std::string Node() const {
    return fmt::format("{}-node-{}", shape_.name, number_ / shape_.workloads_per_node);
  }
  double Noise() { return static_cast<double>(random_() % 1000) / 1000; }

  void Housekeep() {
    const int64_t at_ms = next_read_ms_;
    const double daytime =
        std::sin(2 * std::numbers::pi * static_cast<double>(at_ms % kDayMs) / kDayMs);
    double cores = level_cores_ * (1 + (0.5 * daytime)) * (0.6 + (0.8 * Noise()));
    if (kind_ == 0) cores = 1;
    if (kind_ == 1) cores = (at_ms / kMinuteMs % 4 == 0 ? 2 : 0.1) * (0.9 + (0.2 * Noise()));
    cpu_s_ += cores * ToSeconds(at_ms - std::exchange(read_ms_, at_ms));
    const double mib = kind_ == 2
                           ? 200 + (400 * ToSeconds(at_ms - run_.from_ms) / ToSeconds(kLeakMs))
                           : (150 * level_cores_) + (30 * daytime) + 100;
    memory_bytes_ = 4096 * std::floor(256 * mib * (1 + (0.1 * std::pow(Noise(), 8))));
    peak_bytes_ = std::max(peak_bytes_, memory_bytes_ + (52 * kMiB));
    next_read_ms_ += (10 * kSecondMs) + static_cast<int64_t>(random_() % 10'000);
  }

  void UploadUse(const Window& times, RemoteWriter& writer) {
    std::array<Points, 6> series;
    const int64_t phase_ms = 1000 + (number_ / shape_.workloads_per_node * 1370 % 8000);
    for (const SeriesPoint& scrape :
         Scraped(times, shape_.scrape_ms, phase_ms, [](int64_t) { return 0; })) {
      if (next_read_ms_ > scrape.unix_ms) continue;
      while (next_read_ms_ <= scrape.unix_ms) Housekeep();
      const double periods = std::floor(ToSeconds(read_ms_ - run_.from_ms) * 10);
      const std::array values{std::round(cpu_s_ * 1e6) / 1e6,
                              memory_bytes_,
                              memory_bytes_ + (50 * kMiB),
                              peak_bytes_,
                              periods,
                              std::floor(periods / 100)};
      for (size_t index = 0; index < values.size(); ++index)
        series[index].push_back({read_ms_, values[index]});
    }
    constexpr std::array kNames{
        "container_cpu_usage_seconds_total", "container_memory_working_set_bytes",
        "container_memory_usage_bytes",      "container_memory_max_usage_bytes",
        "container_cpu_cfs_periods_total",   "container_cpu_cfs_throttled_periods_total"};
    for (size_t index = 0; index < kNames.size(); ++index) {
      writer.Add(kNames[index], cgroup_, series[index]);
      if (shape_.has_pod_cgroups && index < 2)
        writer.Add(kNames[index], pod_cgroup_, series[index]);
    }
    if (shape_.has_more_use) UploadMoreUse(series[0], series[1], writer);
    if (!shape_.has_start_times) return;
    writer.Add("container_start_time_seconds", cgroup_,
               Scraped(times, shape_.scrape_ms, phase_ms,
                       [&](int64_t) { return run_.from_ms / kSecondMs; }));
  }

  // Each follows the CPU counter or the working set.
  void UploadMoreUse(const Points& cpu, const Points& memory, RemoteWriter& writer) const {
    const auto add = [&](const char* name, const Labels& labels, Points points, double factor,
                         double grain) {
      for (SeriesPoint& point : points)
        point.value = grain * std::floor(point.value * factor / grain);
      writer.Add(name, labels, points);
    };
    add("container_memory_rss", cgroup_, memory, 0.9, 4096);
    add("container_memory_cache", cgroup_, memory, 0.1, kMiB);
    add("container_memory_kernel_usage", cgroup_, memory, 0.01, 64 * kKiB);
    add("container_threads", cgroup_, memory, 1e-7, 1);
    const Labels disk = With(cgroup_, {{"device", "/dev/sda"}});
    add("container_fs_reads_bytes_total", disk, cpu, 1, 4096);
    add("container_fs_writes_bytes_total", disk, cpu, 1e4, 4096);
    const Labels link = With(pod_cgroup_, {{"interface", "eth0"}});
    add("container_network_receive_bytes_total", link, cpu, 1e5, 1);
    add("container_network_transmit_bytes_total", link, cpu, 3e5, 1);
  }

  void UploadState(const Window& times, RemoteWriter& writer) {
    const Labels pod =
        With(pod_, {{"uid", uid_}, {"job", "kube-state-metrics"}, {"instance", "10.0.9.9:8080"}});
    const auto add = [&](const char* name, const Labels& more, double value, int64_t from_ms = 0) {
      writer.Add(name, With(pod, more),
                 Scraped({std::max(times.from_ms, from_ms), times.to_ms}, shape_.scrape_ms, 7000,
                         [&](int64_t) { return value; }));
    };
    add("kube_pod_info",
        {{"node", Node()},
         {"created_by_kind", kind_ == 3 ? "Job" : "ReplicaSet"},
         {"created_by_name", owner_}},
        1);
    const Labels app{{"container", "app"}};
    const Labels cpu = With(app, {{"node", Node()}, {"resource", "cpu"}, {"unit", "core"}});
    const Labels memory = With(cpu, {{"resource", "memory"}, {"unit", "byte"}});
    add("kube_pod_container_resource_requests", cpu, 0.5);
    add("kube_pod_container_resource_requests", memory, 768 * kMiB);
    add("kube_pod_container_resource_limits", cpu, 8);
    add("kube_pod_container_resource_limits", memory, kGiB);
    add("kube_pod_container_status_restarts_total", app, restarts_);
    if (kind_ == 3)
      add("kube_pod_container_status_terminated_reason", With(app, {{"reason", "Completed"}}), 1,
          run_.to_ms);
    if (restarts_ == 0) return;
    add("kube_pod_container_status_last_terminated_reason", With(app, {{"reason", "OOMKilled"}}),
        1);
    add("kube_pod_container_status_last_terminated_exitcode", app, 137);
    if (!shape_.has_exit_times) return;
    add("kube_pod_container_status_last_terminated_timestamp", app,
        std::floor(ToSeconds(last_end_ms_)));
  }

  const ClusterShape& shape_;
  int number_;
  int kind_;
  std::mt19937 random_;
  std::string name_, owner_, uid_;
  double level_cores_ = 0;
  int64_t period_ms_ = 0;
  Window run_;
  int64_t last_end_ms_ = 0;
  int restarts_ = 0;
  Labels pod_, pod_cgroup_, cgroup_;
  int64_t read_ms_ = 0;
  int64_t next_read_ms_ = 0;
  double cpu_s_ = 0;
  double memory_bytes_ = 0;
  double peak_bytes_ = 0;
};

// Each core is busy for half of the time, and 24Gi of 64Gi are in use. It writes 1000 bytes a
// second to a volume on a disk.
void UploadNode(const ClusterShape& shape, int number, const Window& slice, RemoteWriter& writer) {
  const std::string address = fmt::format("10.0.0.{}", number);
  const Labels state{{"cluster", shape.name},
                     {"node", fmt::format("{}-node-{}", shape.name, number)}};
  const Labels machine{{"cluster", shape.name}, {"instance", address + ":9100"}};
  const auto add = [&](const char* name, const Labels& labels, double start,
                       double per_second = 0) {
    writer.Add(name, labels, Scraped(slice, shape.scrape_ms, 3000, [&](int64_t at_ms) {
                 return start + (per_second * ToSeconds(at_ms - shape.window.from_ms));
               }));
  };
  add("kube_node_info", With(state, {{"internal_ip", address}}), 1);
  add("kube_node_status_capacity", With(state, {{"resource", "cpu"}}), kCoresOfNode);
  add("kube_node_status_capacity", With(state, {{"resource", "memory"}}), 64 * kGiB);
  add("kube_node_status_allocatable", With(state, {{"resource", "cpu"}}), kCoresOfNode - 0.5);
  add("kube_node_status_allocatable", With(state, {{"resource", "memory"}}), 60 * kGiB);
  add("node_memory_MemTotal_bytes", machine, 64 * kGiB);
  add("node_memory_MemAvailable_bytes", machine, 40 * kGiB);
  for (int core = 0; core < kCoresOfNode; ++core) {
    for (const auto& [mode, share] : {std::pair("user", 0.375), {"system", 0.125}, {"idle", 0.5}}) {
      add("node_cpu_seconds_total", With(machine, {{"cpu", std::to_string(core)}, {"mode", mode}}),
          1e5, share);
    }
  }
  for (const char* device : {"sda", "dm-0"}) {
    add("node_disk_written_bytes_total", With(machine, {{"device", device}}), 1e9, 1000);
  }
}

}  // namespace

std::vector<ClusterFacts> UploadClusters(const Engine& engine,
                                         const std::vector<ClusterShape>& shapes) {
  std::vector<std::deque<SimulatedWorkload>> workloads(shapes.size());
  for (size_t cluster = 0; cluster < shapes.size(); ++cluster) {
    for (int number = 0; number < shapes[cluster].workloads; ++number) {
      workloads[cluster].emplace_back(shapes[cluster], number);
    }
  }
  std::vector<ClusterFacts> facts(shapes.size());
  RemoteWriter writer(engine);
  const Window& window = shapes.front().window;
  for (int64_t from_ms = window.from_ms - kUploadSliceMs; from_ms < window.to_ms;
       from_ms += kUploadSliceMs) {
    const Window slice{from_ms, std::min(window.to_ms, from_ms + kUploadSliceMs)};
    for (size_t cluster = 0; cluster < shapes.size(); ++cluster) {
      const ClusterShape& shape = shapes[cluster];
      for (SimulatedWorkload& workload : workloads[cluster]) workload.Upload(slice, writer);
      for (int node = 0; node * shape.workloads_per_node < shape.workloads; ++node)
        UploadNode(shape, node, slice, writer);
      facts[cluster].samples += std::exchange(writer.samples, 0);
    }
    writer.Send();
  }
  engine.Flush();
  for (size_t cluster = 0; cluster < shapes.size(); ++cluster) {
    for (const SimulatedWorkload& workload : workloads[cluster])
      facts[cluster].oom_kills += workload.oom_kills;
  }
  return facts;
}

}  // namespace headroom
