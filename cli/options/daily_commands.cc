// The commands of every day, and those that check the machine.
#include "agents/wiring/mcp_clients.h"
#include "cli/options/declarations.h"

namespace toolgate::cli {

void CommandLine::add_init() {
  CLI::App& command =
      add(app_, "init", "Protect this project: write a policy, and put your agents behind it",
          "toolgate init claude --dry-run", Output::plain,
          [this] { return init_command(common_, init_); });
  CLI::Option* agents =
      command.add_option("AGENT", init_.agents, "By default, all that are installed");
  offer(agents->type_name(""), agents::client_names());
  command.add_flag("--yes", init_.yes, "Do not ask first");
  command.add_flag("--trust", init_.trust, "Also trust the project's own policy and servers");
  command.add_flag("--dry-run", init_.dry_run, "Only show the change");
  command.add_flag("--host", init_.host, "Replace the agent's file, shell and web tools");
  command.add_flag("--shared", init_.shared, "Also change files that git tracks");
  command.add_flag("--undo", init_.undo, "Take back what init did")
      ->excludes("--host", "--shared", "--trust");
  command.add_flag("--all", init_.all, "With --undo: in every project")->needs("--undo");
}

void CommandLine::add_approve() {
  CLI::App& command =
      add(app_, "approve", "Answer the prompts that wait", "toolgate approve --project .",
          Output::report, [this] { return approve_command(common_, approve_); });
  command.add_flag("--withdrawals", approve_.withdrawals, "Also print a line when a prompt goes")
      ->needs("--json");
  add_store(command)->excludes("--project");
}

void CommandLine::add_undo() {
  CLI::App& command = add(app_, "undo", "Take back what agents changed, or just the paths after --",
                          "toolgate undo --list", Output::report, [this] {
                            undo_.paths = program_;
                            return undo_command(common_, undo_);
                          });
  add_text(command, "ID", "", undo_.id, "This step and all after it; by default the last step");
  CLI::Option* session =
      command.add_flag("--session", undo_.session, "Take ID for a session; with none, the latest");
  CLI::Option* list =
      command.add_flag("--list", undo_.list, "Only list the steps")->excludes(session);
  command.add_flag("--diff", undo_.diff, "Only show what the step changed")
      ->excludes(session, list);
  command.add_flag("--yes", undo_.yes, "Do not ask first");
  command.add_flag("--dry-run", undo_.dry_run, "Only show what it would do");
  command.add_flag("--force", undo_.force, "Also where somebody else has changed a file since");
  take_program_.insert(&command);
}

void CommandLine::add_report() {
  CLI::App& command =
      add(app_, "report", "Tell what a session did", "toolgate report --html session.html",
          Output::plain, [this] { return report_command(common_, report_); });
  add_text(command, "SESSION", "", report_.session, "By default the project's latest");
  add_text(command, "--html", "FILE", report_.html, "Write one page with a timeline and diffs");
}

void CommandLine::add_log() {
  CLI::App& command = add(app_, "log", "List the calls that were made, and why any was refused",
                          "toolgate log --project . --since 2h", Output::report,
                          [this] { return log_command(common_, log_); });
  add_text(command, "--session", "ID", log_.session, "Only this session's; its start will do");
  add_text(command, "--since", "WHEN", log_.since,
           "Only from then on: 30m, 7d, or a date or time in UTC");
  command.add_flag("--follow", log_.follow, "Go on showing calls as they end");
  command.add_flag("--verify", log_.verify, "Check the hash chains; exit 1 if one breaks")
      ->excludes("--follow");
  add_text(command, "--key", "FILE", log_.key,
           "Also check the signatures with this public key; exit 3 if records are unsigned")
      ->needs("--verify");
  command.add_flag("--public-key", log_.prints_key, "Only print the key that --key takes")
      ->excludes("--follow", "--verify");
  add_text(command, "--user", "NAME", common_.workspace.person.name, "Only this person's calls");
  add_text(command, "--folder", "DIR", log_.folder,
           "Read the copies here of a gate's audit/ and audit.checkpoints")
      ->excludes(add_store(command), "--public-key");
}

void CommandLine::add_run() {
  CLI::App& command = add(app_, "run", "Run the program after -- in the policy's sandbox",
                          "toolgate run -- npm test", Output::report, [this] {
                            run_.command = program_;
                            return run_command(common_, run_);
                          });
  add_sandbox_options(command, Launches::yes);
  add_list(command, "--env-from", "NAME=VARIABLE", run_.variables,
           "Set NAME inside to a variable's value");
  command.add_flag("--stage", run_.stage, "Hold its writes to the project for `toolgate changes`");
  command.add_flag("--dry-run", run_.dry_run, "Only print the plan");
  command.add_flag("--yes", run_.yes, "Agree to an agent's preset without being asked");
  take_program_.insert(&command);
}

void CommandLine::add_changes() {
  CLI::App& command =
      add(app_, "changes", "List what staged runs wrote, or diff, apply or discard it",
          "toolgate changes apply", Output::report,
          [this] { return changes_command(common_, changes_action_); });
  const std::vector<std::string> actions{"diff", "apply", "discard"};
  CLI::Option* action = command.add_option("ACTION", changes_action_, "diff, apply or discard");
  offer(action->check(CLI::IsMember(actions).description(""))->type_name(""), actions);
}

void CommandLine::add_doctor() {
  add_sandbox_options(
      add(app_, "doctor", "Say whether this project is protected, and what gets past the gate",
          "toolgate doctor", Output::report, [this] { return doctor_command(common_); }),
      Launches::no);
}

void CommandLine::add_verify() {
  add_sandbox_options(
      add(app_, "verify", "Test the sandbox from inside a real one; exit 1 on a failure",
          "toolgate verify --tier landlock", Output::report,
          [this] { return verify_command(common_); }),
      Launches::no);
}

}  // namespace toolgate::cli
