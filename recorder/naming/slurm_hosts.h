#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// A host list is Slurm's short form for a set of nodes, such as node[01-04,07],gpu1.

bool HostListHas(std::string_view host_list, std::string_view host);
// Its names, in order. None if it is malformed, or has more than `most`.
std::vector<std::string> ExpandHostList(std::string_view host_list, size_t most);

}  // namespace headroom
