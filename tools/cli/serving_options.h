#pragma once

#include <memory>

#include "tools/cli/command.h"
#include "tools/http/routes.h"

namespace headroom {

Options ListenFlags(const std::string& listen_help);
SiteOptions SiteOptionsOf(const Arguments& arguments, std::vector<std::filesystem::path> databases);

// With the routes of the commands that only read. It is not started yet.
std::unique_ptr<HttpServer> MakeServer(const SiteOptions& options);
// Starts it, and logs its address.
void StartServer(HttpServer& server);

}  // namespace headroom
