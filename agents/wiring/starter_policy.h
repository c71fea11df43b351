// A first policy for a project, from the kinds of file that are in it.
#pragma once

#include <string>

namespace toolgate::agents {

std::string starter_policy(const std::string& root);

}  // namespace toolgate::agents
