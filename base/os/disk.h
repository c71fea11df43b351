// The real files, as the rules see them.
#pragma once

#include "base/os/filesystem.h"

namespace toolgate {

const Filesystem& disk();

}  // namespace toolgate
