// The real files, as the rules see them.
#pragma once

#include "ruleset/filesystem.h"

namespace toolgate {

const Filesystem& disk();

}  // namespace toolgate
