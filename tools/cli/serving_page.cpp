#include "tools/cli/serving_page.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "recorder/os/clock.h"
#include "schema/model/text.h"
#include "tools/cli/shared_options.h"
#include "tools/render/units.h"
#include "tools/reports/web_views.h"

namespace headroom {
namespace {

using PageQuery = Json (*)(const Arguments&, Fleet&, const Recorders&);

Selection NodeSelectionOf(const Arguments& arguments) {
  const std::optional<std::string> node = arguments.Text("node");
  if (!node) return {};
  return {.filters = {{"node", *node}}};
}

WorkloadChoice WorkloadChoiceOf(const Arguments& arguments) {
  return {arguments.Text("workload").value_or(""), arguments.Pairs("scope"),
          arguments.Text("container").value_or(""), arguments.Text("node").value_or("")};
}

Json AskOverview(const Arguments& arguments, Fleet& fleet, const Recorders& recorders) {
  return OverviewJson(QueryOverview(fleet, recorders, NodeSelectionOf(arguments),
                                    Search(arguments.Text("find").value_or(""))),
                      recorders.at_ms, arguments.Text("by").value_or(""));
}

Json AskPeaks(const Arguments& arguments, Fleet& fleet, const Recorders& recorders) {
  return {{"peaks", PeaksJson(QueryPeaks(fleet, recorders.window, NodeSelectionOf(arguments),
                                         kMostServedRows))}};
}

Json AskWorkload(const Arguments& arguments, Fleet& fleet, const Recorders& recorders) {
  return WorkloadViewJson(QueryWorkloadView(fleet, recorders, WorkloadChoiceOf(arguments)));
}

Json AskChanges(const Arguments& arguments, Fleet& fleet, const Recorders& recorders) {
  return ChangesJson(QueryWorkloadAdvice(fleet, recorders.window, WorkloadChoiceOf(arguments)));
}

Json AskNode(const Arguments& arguments, Fleet& fleet, const Recorders& recorders) {
  return NodeViewJson(QueryNodeView(fleet, recorders, arguments.Text("node").value_or("")));
}

// With no file left to read, the failure itself has to name the nodes.
Fleet OpenFleetOrNameNodes(const Arguments& arguments, const NodesOfFiles& known) {
  try {
    return OpenFleet(arguments);
  } catch (const Error& failure) {
    constexpr size_t kMostNamed = 5;
    const std::vector<RecordedNode> nodes = known.AllNodes();
    if (nodes.empty() || arguments.is_overdue()) throw;
    std::vector<std::string> names;
    for (const RecordedNode& node : nodes | std::views::take(kMostNamed)) {
      names.push_back(fmt::format("{} (last seen at {})", node.name,
                                  FormatLocal(node.last_sample_ms, "%F %T %Z")));
    }
    throw Error(fmt::format("nothing can be read of {}: {}", Join(names, ", "), failure.what()));
  }
}

std::string AnswerPage(const Arguments& arguments, PageQuery query, NodesOfFiles& known) {
  const int64_t now_ms = SystemClock().Now().unix_ms;
  const WindowRequest request = WindowRequestOf(arguments, kHourMs, now_ms);
  Fleet fleet = OpenFleetOrNameNodes(arguments, known);
  Json view;
  fleet.Answer([&] {
    Recorders recorders = QueryRecorders(fleet, request, now_ms);
    recorders.unreadable = known.Update(fleet, DatabasesOf(arguments));
    try {
      view = query(arguments, fleet, recorders);
    } catch (const NotFound& failure) {
      view = {{"not_found", failure.what()}};
    }
    AddRecordersJson(view, recorders);
  });
  return DumpJson(view) + "\n";
}

}  // namespace

std::vector<Command> PageQueries(const std::vector<std::filesystem::path>& databases) {
  const auto known = std::make_shared<NodesOfFiles>();
  try {
    Fleet fleet(databases);
    known->Update(fleet, databases);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A new recording has no file yet.
  }
  const Options period{{"window"}, {"since"}, {"until"}, {"node"}};
  const Options choice{{"workload"}, {"scope", "", "", true}, {"container"}};
  const auto route = [&](const std::string& name, const Options& options, PageQuery query) {
    return Command{.name = name,
                   .options = Concatenate({period, options}),
                   .answer = [known, query](const Arguments& arguments, const Sink& sink) {
                     sink(AnswerPage(arguments, query, *known));
                   }};
  };
  return {route("overview", {{"find"}, {"by"}}, AskOverview), route("peaks", {}, AskPeaks),
          route("workload", choice, AskWorkload), route("changes", choice, AskChanges),
          route("node", {}, AskNode)};
}

}  // namespace headroom
