// Which server a resource URI belongs to. URIs are not renamed, since results link to them.
#pragma once

#include <string_view>

#include "gate/servers/fleet.h"

namespace toolgate::gate {

// The server that lists the URI or template, else the one with the longest template that starts
// like it, else the only one with resources of its scheme, or with resources at all. Null if none.
Task<Fleet::Handle> server_of_resource(Fleet& fleet, std::string uri);

}  // namespace toolgate::gate
