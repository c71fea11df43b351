#include "agents/sandboxed/agreement.h"

#include "base/async/event_loop.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "gate/approval/terminal_channel.h"

namespace toolgate {

Result<Agreement> get_agreement(Agent agent, const PresetTerms& terms, const Workspace& workspace,
                                bool has_yes) {
  const std::string_view name = agent_names[agent];
  const std::string record =
      format("{}/presets/{}-{}", workspace.folders.state, name,
             sha256({workspace.project.root, "\n", workspace.project.key}).substr(0, 16));
  const std::string earlier = text_or_empty(record, 4096);
  if (earlier == terms.digest) return Agreement::seen;
  if (has_yes) return Agreement::by_flag;

  const Question question{
      .text =
          format("toolgate: {}{}\nAgree to this, for this project?",
                 earlier.empty() ? "" : "this has changed since you last agreed.\n", terms.text),
      .choices = {"no", "yes"}};
  TerminalChannel terminal;
  const std::optional<std::string> answer = run_to_end(terminal.ask(question));
  if (answer != "yes") {
    return fail(
        "{0}{1} was not started, since its preset is not agreed to. Agree on a terminal, or pass "
        "--yes for one run. `toolgate run -- env {1}` runs it with no preset.",
        answer ? "" : terms.text + '\n', name);
  }
  TOOLGATE_CHECK(make_private_folders(parent_path(record)));
  TOOLGATE_CHECK(write_file(record, terms.digest));
  return Agreement::seen;
}

}  // namespace toolgate
