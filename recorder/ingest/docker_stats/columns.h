#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

enum class DockerColumn : uint8_t {
  kUnknown,
  kUnused,  // Follows from the others, as MEM % does.
  kTime,
  kNode,
  kId,
  kName,
  kContainer,  // What the user called it: its name, or else its id.
  // The measures. Memory, network and disk are pairs such as 889MiB / 2GiB.
  kCpu,
  kMemory,
  kMemoryLimit,
  kNetwork,
  kNetworkRx,
  kNetworkTx,
  kDisk,
  kDiskRead,
  kDiskWrite,
  kPids,
};

// By the headers and JSON keys of Docker and Podman, and the names that scripts give them.
DockerColumn DockerColumnNamed(std::string_view header);

// The cells of a line. With a space as `separator`, 889MiB / 2GiB is still one cell.
std::vector<std::string> SplitDockerLine(std::string_view line, char separator);

// Whether a cell is a percentage or a pair, which only a container's row has.
bool IsDockerMeasure(std::string_view cell);

struct DockerLayout {
  char separator = ' ';
  std::vector<DockerColumn> columns;
  std::vector<std::string> headers;  // One for each column.
  std::string prefix;                // What stands before a header, such as a time.
};
// Nothing unless the line is a header.
std::optional<DockerLayout> DockerLayoutOfHeader(std::string_view line);
// For a log without a header, by the shapes of a row's cells and Docker's order of them. Nothing if
// the line is no container's row. Throws BadCell if that does not tell the columns.
std::optional<DockerLayout> DockerLayoutOfRow(std::string_view line);

}  // namespace headroom
