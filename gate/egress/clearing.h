// Puts what a sandbox's program wants through the pipeline. Nothing runs but the decision.
#pragma once

#include "gate/pipeline/pipeline.h"

namespace toolgate::gate {

// The call `host::NAME`, for `server`, or with no name for a command.
Call call_from_sandbox(std::string_view name, const std::string& server, JsonObject arguments);

// The error is the refusal.
Task<Result<>> clear_call(Session& session, Call call);

}  // namespace toolgate::gate
