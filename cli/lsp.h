// toolgate lsp: the language server on standard input and output.
#pragma once

#include "cli/commands.h"

namespace toolgate::cli {

Result<int> lsp_command(const CommonOptions& common);

}  // namespace toolgate::cli
