#pragma once

#include "recorder/ingest/table/columns.h"

namespace headroom {

// The Grid Workloads Archive's traces of virtual machines, such as Bitbrains and Materna.
const ForeignLayout& GwaLayout();

}  // namespace headroom
