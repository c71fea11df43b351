// What git runs in a sandbox in place of ssh and of a signing program. Each is the gate's own
// program under another name, and asks the GitDoor.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::gate {

// In the folder of the gate's socket.
inline constexpr std::string_view signing_helper = "toolgate-sign";
inline constexpr std::string_view git_socket_name = "git-socket";
inline constexpr std::string_view gh_socket_name = "gh-socket";

// Each takes the words after the program's name, and gives its status.
Result<int> stand_in_for_ssh(const std::vector<std::string>& words);
Result<int> stand_in_for_signer(std::vector<std::string> words);

}  // namespace toolgate::gate
