// The places that a command's sandbox has whatever the policy says, so that no call asks for them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/os/filesystem.h"
#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

inline constexpr std::string_view system_folders[] = {"/usr",
                                                      "/bin",
                                                      "/sbin",
                                                      "/lib",
                                                      "/lib32",
                                                      "/lib64",
                                                      "/libx32",
                                                      "/etc",
                                                      "/opt",
                                                      "/nix/store",
                                                      "/sys/devices/system/cpu"};

// Whether a command can read it, or the sandbox's own in its place, with nothing opened for it.
bool is_in_every_sandbox(std::string_view path);

// Whether a path is new to the host's /tmp, and so stands for one in the session's own. `allows`
// says whether the policy opens the host's file of that name.
bool is_session_temporary(const std::string& path, const Filesystem& files,
                          const std::function<bool(EffectKind, const std::string&)>& allows);

}  // namespace toolgate::inline ruleset
