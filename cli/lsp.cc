#include "cli/lsp.h"

#include <unistd.h>

#include "cli/common.h"
#include "lsp/language_server.h"
#include "rpc/framed_transport.h"

namespace toolgate {

Result<int> lsp_command(const CommonOptions& common) {
  const auto workspace = open_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const Project& project = workspace->project;
  FramedTransport transport(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  LanguageServer server(transport, workspace->folders,
                        project.root.empty() ? project.working_folder : project.root,
                        common.workspace);
  return run_until_signal(server.serve(), all_of({}));
}

}  // namespace toolgate
