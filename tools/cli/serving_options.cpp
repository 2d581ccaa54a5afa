#include "tools/cli/serving_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "tools/cli/engine_answer.h"
#include "tools/cli/serving_page.h"

namespace headroom {
namespace {

// Every option but those that name a file or an engine, choose the format, set an exit status or
// never end; and `name` for the operands.
Options ParametersOf(const Command& command) {
  Options parameters = command.options;
  std::erase_if(parameters, [of_engine = EngineOptions()](const Option& option) {
    return option.value_name == "FILE" || option.name == "format" || option.name == "plugin" ||
           option.name == "fail-above" || option.name == "follow" ||
           std::ranges::count(of_engine, option.name, &Option::name) > 0;
  });
  if (!command.operands.empty() && command.operands != kOnlyUrlOperand)
    parameters.push_back({"name", "NAME", "", true});
  return parameters;
}

Arguments ArgumentsOfRequest(const Command& command, const Request& request) {
  const Options known = ParametersOf(command);
  Arguments arguments{.is_overdue = request.is_overdue};
  for (const auto& [name, values] : request.parameters) {
    const auto option = std::ranges::find(known, name, &Option::name);
    if (option == known.end()) {
      std::vector<std::string> names;
      for (const Option& each : known) names.push_back(each.name);
      throw UsageError(fmt::format("there is no parameter '{}': try {}", name, Join(names, ", ")));
    }
    if (values.size() > 1 && !option->repeatable) {
      throw UsageError(fmt::format("{} is given twice: give it once", name));
    }
    (name == "name" ? arguments.operands : arguments.values[name]) = values;
  }
  return arguments;
}

CommandRoute RouteOf(const Command& command, const SiteOptions& options,
                     const std::string& format) {
  const std::vector<std::string> databases(options.databases.begin(), options.databases.end());
  return {format == "html" ? kHtmlType : kJsonType,
          [command, databases, format, rules = options.alert_rules](const Request& request) {
            Arguments arguments = ArgumentsOfRequest(command, request);
            arguments.values["db"] = databases;
            arguments.values["format"] = {format};
            // The request's own rules come last, and so prevail.
            std::vector<std::string>& all_rules = arguments.values["alert"];
            all_rules.insert(all_rules.begin(), rules.begin(), rules.end());
            std::string body;
            command.answer(arguments, [&](std::string_view text) { body += text; });
            return body;
          }};
}

}  // namespace

Options ListenFlags(const std::string& listen_help) {
  return {{"listen", "ADDRESS:PORT", listen_help},
          {"token-file", "FILE",
           "Answer only requests with the bearer token in this file; required beyond loopback"}};
}

SiteOptions SiteOptionsOf(const Arguments& arguments,
                          std::vector<std::filesystem::path> databases) {
  const std::optional<std::string> text = arguments.Text("listen");
  const std::optional<ListenAddress> address = text ? ListenAddress::Parse(*text) : ListenAddress{};
  if (!address) arguments.Reject("listen", "an IP address and a port, such as 127.0.0.1:9738");
  return {std::move(databases), *address, arguments.File("token-file"), arguments.All("alert")};
}

std::unique_ptr<HttpServer> MakeServer(const SiteOptions& options) {
  std::map<std::string, CommandRoute> routes;
  for (const Command& command : AllCommands()) {
    if (command.name == "report") {
      routes["/report"] = RouteOf(command, options, "html");
    } else if (command.answer) {
      routes["/api/v1/" + command.name] = RouteOf(command, options, "json");
    }
  }
  for (const Command& query : PageQueries(options.databases))
    routes["/page/" + query.name] = RouteOf(query, options, "json");
  return std::make_unique<HttpServer>(options.address, MakeSite(options, std::move(routes)));
}

void StartServer(HttpServer& server) {
  server.Start();
  Log(fmt::format("listening on {}", server.address().url()));
}

}  // namespace headroom
