// The commands that agents and editors start.
#include "cli/hook.h"
#include "cli/lsp.h"
#include "cli/options/declarations.h"
#include "cli/shell.h"

namespace toolgate::cli {

void CommandLine::add_hook() {
  CLI::App& command = add(app_, "hook", "Judge the call or the result that an agent's hook is sent",
                          "toolgate hook codex --deadline 10m", Output::plain,
                          [this] { return hook_command(common_, agent_, deadline_); });
  add_agent_word(command);
  add_text(command, "--deadline", "DURATION", deadline_,
           "Block the call after this long, 50s by default; the agent must wait longer");
}

void CommandLine::add_shell() {
  CLI::App& command =
      add(app_, "shell", "Run the shell after -- in the sandbox, in place of an agent's own",
          "toolgate shell gemini -- bash -c 'npm test'", Output::plain,
          [this] { return shell_command(common_, agent_, program_); });
  add_agent_word(command);
  take_program_.insert(&command);
}

void CommandLine::add_lsp() {
  add(app_, "lsp", "Be an editor's language server: prompts, and help with policy files",
      "toolgate lsp", Output::plain, [this] { return lsp_command(common_); })
      .add_flag("--stdio")
      ->description("Changes nothing; some editors pass it");
}

void CommandLine::add_acp() {
  take_program_.insert(&add(app_, "acp", "Stand between an ACP editor and the agent after --",
                            "toolgate acp -- opencode acp", Output::plain,
                            [this] { return acp_command(common_, program_); }));
}

}  // namespace toolgate::cli
