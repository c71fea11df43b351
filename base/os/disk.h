// The real files, as the rules see them.
#pragma once

#include "base/os/filesystem.h"

namespace toolgate::inline base {

const Filesystem& disk();

}  // namespace toolgate::inline base
