#pragma once

#include <span>
#include <string>

#include "recorder/ingest/table/columns.h"

namespace headroom {

// Why to stop, if no column is read as CPU or memory use although some are named like it. Empty
// otherwise, and when --column has picked another use.
std::string UnreadUseFault(const TableColumns& columns, const ImportOptions& options);

// The end of a refusal, if the header is that of another --from. Else empty.
std::string OtherFormatHint(std::span<const std::string> header);

}  // namespace headroom
