#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/engine.h"
#include "recorder/ingest/prometheus/kept_replies.h"
#include "recorder/ingest/prometheus/reply.h"

namespace headroom {

// The series that have one value of a label, such as a namespace.
struct Shard {
  std::string value;
  double samples_per_hour = 0;  // Of one typical metric.
};

// A query over a window, which the pager may cut by time and by a label.
struct PagedQuery {
  // Takes the matchers that pick a page's series, each followed by a comma.
  std::function<std::string(const std::string& matchers)> expression;
  // It gives a point at each multiple of this. Without a step it is a selector, and gives samples.
  int64_t step_ms = 0;
  Window window;
  std::string label;
  std::span<const Shard> shards;
  bool shards_are_all = false;  // Then a page with all of them needs no matcher.
  double metrics = 1;           // How many typical metrics it reads.
  PrometheusVisitor visit;
};

// Asks an engine without hurting it. A query is halved until it reads a bounded number of samples,
// and again whenever the engine refuses it or times out; later queries then start at that size. Two
// are in flight at a time.
class Pager {
 public:
  // `kept` may be null.
  Pager(const EngineApi& api, KeptReplies* kept) : api_(api), kept_(kept) {}

  // Each visitor is called on this thread, in no fixed order of time. Throws Error.
  void Fetch(std::span<const PagedQuery> queries, const ImportProgress& progress);
  // Returns false if the engine refuses it.
  bool FetchWhole(const std::string& route, const PrometheusVisitor& visit);
  std::optional<std::vector<std::string>> LabelValues(const std::string& label,
                                                      const std::string& selector,
                                                      const Window& window);

  // What the user should know of the replies so far.
  [[nodiscard]] std::vector<std::string> Notes() const;
  [[nodiscard]] bool is_partial() const { return !warnings_.empty(); }

 private:
  struct Page;

  static bool Halve(const Page& page, std::vector<Page>& pages);
  [[nodiscard]] bool IsTooLarge(const Page& page) const;
  EngineReply Ask(const std::string& route, HttpSession& session,
                  const std::stop_token& stop) const;
  void Read(const std::string& route, const InputFile& reply, const PrometheusVisitor& visit,
            const ImportProgress& progress);

  const EngineApi& api_;
  KeptReplies* kept_;
  std::array<HttpSession, 2> sessions_;
  // In one query: first of those that send their samples, and then of those that reduce them.
  static constexpr std::array<double, 2> kMostSamples{500'000, 2'000'000};
  std::array<double, 2> most_samples_ = kMostSamples;
  std::set<std::string> warnings_;
  int64_t refusals_ = 0;
  std::string first_refusal_;
};

// The sentence for replies that came with these warnings.
std::string DescribePartialReplies(const std::set<std::string>& warnings);

}  // namespace headroom
