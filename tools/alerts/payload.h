#pragma once

#include <cstdint>

#include "schema/model/json.h"

namespace headroom {

// The bodies that carry one of Notice's messages.

// For POST /api/v2/alerts. Unless it is sent again, a firing alert ends at `expires_ms`.
Json AlertmanagerPayload(const Json& message, int64_t expires_ms);
// The message itself, with a `text` that Slack, Mattermost and Rocket.Chat show as plain words.
Json WebhookPayload(Json message);

}  // namespace headroom
