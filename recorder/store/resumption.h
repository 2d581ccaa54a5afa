#pragma once

#include "schema/db/connection.h"
#include "schema/model/resumption.h"

namespace headroom {

Resumption ReadResumption(Connection& db);

}  // namespace headroom
