#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace headroom {

// The real recorder at 1 s on 1,000 real cgroups, beside a bare loop of reads and atop.
void BenchCollectCost();
// The same on 10,000, beside 1,000 with the same share of kept descriptors.
void BenchCollectScale();

// /metrics of those 1,000, and then their ticks under wrk.
void BenchScrape();
// The web page in Chromium on 1,000 containers: how soon it is usable, and what it costs the
// server.
void BenchPage();

// The daemon at 100 ms with churn, readers and short retention. Returns whether it stayed flat.
bool BenchSoak(int64_t minutes, const std::vector<std::string>& record_options);

// These keep their data in `folder` between runs.
// 30 simulated days of 100 containers at 5 s, in a file and in VictoriaMetrics.
void BenchStatus(const std::filesystem::path& folder);
// The Bitbrains month in both.
void BenchReport(const std::filesystem::path& folder);
// The same samples in a file, in Prometheus and in VictoriaMetrics.
void BenchSize(const std::filesystem::path& folder);
// False alarms and warnings on the Bitbrains month, beside the usual rules for Prometheus.
void BenchAlerts(const std::filesystem::path& folder);

// Our advice on that month beside KRR's and VPA's, each judged on the week that follows.
void BenchAdvice(const std::filesystem::path& folder);
// How often fleets that are drawn from that month get a date on which they run out.
void BenchForecast(const std::filesystem::path& folder);

// 400 simulated days of 100 containers through the real store, and then queries on the result.
void BenchYear(const std::string& file);

// `advise URL` on 2,000 containers for 14 days in prometheus or victoria-metrics, beside an import
// of the samples. The engine's data stays in `folder`.
void BenchEngine(const std::filesystem::path& folder, const std::string& program);

// Imports into a new file: generated tables, or else what these arguments of `import` name.
void BenchImport(const std::vector<std::string>& arguments);

}  // namespace headroom
