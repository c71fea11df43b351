// Signs a commit or a tag as the user's own git would, with a key that stays outside.
#pragma once

#include "gate/outside/users_git.h"

namespace toolgate::gate {

// Whether the user has said how to sign, or that git should.
bool signs(const GitSettings& settings);

// `scratch` is a folder that no sandbox can write.
Task<Result<std::string>> signature_of(std::string object, GitSettings settings,
                                       std::string project, std::string scratch);

}  // namespace toolgate::gate
