# What the built-in tools do inside their sandbox. It needs nothing else of the gate.
add_library(toolgate_tools STATIC
  tools/files/delete.cc
  tools/files/edit.cc
  tools/files/file_access.cc
  tools/files/file_text.cc
  tools/files/file_tools.cc
  tools/files/grep.cc
  tools/files/ignore_rules.cc
  tools/files/line_matcher.cc
  tools/files/list.cc
  tools/files/path_glob.cc
  tools/files/read.cc
  tools/files/replace_file.cc
  tools/files/tree_search.cc
  tools/html_text.cc)
target_link_libraries(toolgate_tools
  PUBLIC toolgate_mcp toolgate_ruleset
  PRIVATE dep::gumbo dep::re2)

add_library(toolgate_gate STATIC
  agents/commented_json.cc
  agents/hook/answer.cc
  agents/hook/dialect.cc
  agents/hook/skills.cc
  agents/hook/tool_names.cc
  agents/wiring/bracket_edit.cc
  agents/wiring/configured_servers.cc
  agents/wiring/hook_wiring.cc
  agents/wiring/host_mode.cc
  agents/wiring/json_edit.cc
  agents/wiring/late_variables.cc
  agents/wiring/mcp_clients.cc
  agents/wiring/opencode_permissions.cc
  agents/wiring/server_needs.cc
  agents/wiring/server_wrapping.cc
  agents/wiring/settings_edit.cc
  agents/wiring/settings_file.cc
  agents/wiring/starter_policy.cc
  agents/wiring/toml_edit.cc
  agents/wiring/toml_outline.cc
  agents/wiring/tracked_files.cc
  agents/wiring/wiring_change.cc
  agents/wiring/wiring_journal.cc
  agents/wiring/wiring_plan.cc
  agents/wiring/wiring_record.cc
  agents/wiring/wiring_report.cc
  approval/approvals.cc
  approval/approver.cc
  approval/board_files.cc
  approval/call_subject.cc
  approval/diff.cc
  approval/edit_preview.cc
  approval/file_change.cc
  approval/grants.cc
  approval/posted_call.cc
  approval/prompt.cc
  approval/prompt_board.cc
  approval/terminal_channel.cc
  audit/audit_log.cc
  audit/audit_reader.cc
  audit/chain.cc
  audit/circumstances.cc
  audit/credentials.cc
  audit/redaction.cc
  audit/retention.cc
  audit/secrets.cc
  audit/shared_trail.cc
  audit/syncing.cc
  call/catalog.cc
  call/refusals.cc
  network/doors.cc
  network/egress.cc
  network/install_net.cc
  network/network_state.cc
  network/resolver.cc
  oauth/browser.cc
  oauth/challenge.cc
  oauth/discovery.cc
  oauth/guarded_request.cc
  oauth/issuer_requests.cc
  oauth/login_record.cc
  oauth/stored_login.cc
  pipeline/hooks.cc
  pipeline/pipeline.cc
  pipeline/stand_ins.cc
  policy/disk.cc
  policy/file_watcher.cc
  policy/live_policy.cc
  policy/package_sources.cc
  policy/policy_keys.cc
  policy/policy_source.cc
  policy/policy_writer.cc
  policy/project.cc
  policy/rule_summary.cc
  policy/server_command.cc
  policy/user_folders.cc
  policy/workspace.cc
  proxy/agent_link.cc
  proxy/agent_session.cc
  proxy/direct_calls.cc
  proxy/fleet.cc
  proxy/gate.cc
  proxy/listings.cc
  proxy/pins.cc
  proxy/remote_server.cc
  proxy/resource_routing.cc
  proxy/server_launcher.cc
  proxy/server_process.cc
  proxy/server_requests.cc
  proxy/summary.cc
  proxy/supervision.cc
  proxy/toolbox.cc
  proxy/trust_prompt.cc
  proxy/upstream.cc
  sandbox/closed_paths.cc
  sandbox/command_sandbox.cc
  sandbox/foreground.cc
  sandbox/live_sandbox.cc
  sandbox/overlay_changes.cc
  sandbox/planner.cc
  sandbox/private_home.cc
  sandbox/script_door.cc
  sandbox/serve_door.cc
  sandbox/serve_relay.cc
  sandbox/serve_words.cc
  sandbox/server_sandbox.cc
  sandbox/session_folder.cc
  sandbox/set_aside.cc
  sandbox/stage.cc
  store/database.cc
  store/store.cc
  tools/background_jobs.cc
  tools/command_orders.cc
  tools/command_run.cc
  tools/fetch_page.cc
  tools/file_call.cc
  tools/hosted_tools.cc
  tools/obstacles.cc
  tools/output_ends.cc
  tools/tool_host.cc)
target_link_libraries(toolgate_gate
  PUBLIC toolgate_mcp toolgate_sandbox toolgate_tools
  PRIVATE dep::dtl dep::re2 dep::sqlite3)

# opencode's plugin goes into the program as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS agents/wiring/opencode_plugin.js)
file(READ agents/wiring/opencode_plugin.js plugin)
file(CONFIGURE OUTPUT embedded/opencode_plugin.inc CONTENT "R\"js(@plugin@)js\"" @ONLY)
set_source_files_properties(agents/wiring/hook_wiring.cc
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/embedded)

# What only the commands need.
add_library(toolgate_commands STATIC
  agents/rules/command_forms.cc
  agents/rules/draft.cc
  agents/rules/export_claude.cc
  agents/rules/export_codex.cc
  agents/rules/export_gemini.cc
  agents/rules/export_opencode.cc
  agents/rules/gemini_settings.cc
  agents/rules/import_claude.cc
  agents/rules/import_codex.cc
  agents/rules/import_gemini.cc
  agents/rules/import_opencode.cc
  agents/rules/named_exceptions.cc
  agents/rules/overlap.cc
  agents/rules/projection.cc
  agents/rules/settings_json.cc
  agents/rules/starlark.cc
  agents/rules/text_rules.cc
  agents/rules/translation.cc
  agents/rules/wildcards.cc
  agents/sandboxed/agent_launch.cc
  agents/sandboxed/agent_presets.cc
  agents/sandboxed/agreement.cc
  agents/sandboxed/lent_login.cc
  agents/sandboxed/lent_settings.cc
  agents/sandboxed/model_access.cc
  agents/sandboxed/relayed_servers.cc
  cli/approve.cc
  cli/approve_page.cc
  cli/approve_terminal.cc
  cli/call.cc
  cli/changes.cc
  cli/check.cc
  cli/common.cc
  cli/direct_request.cc
  cli/doctor.cc
  cli/explain.cc
  cli/grants.cc
  cli/hook.cc
  cli/init.cc
  cli/init_dialog.cc
  cli/init_trial.cc
  cli/init_undo.cc
  cli/lint.cc
  cli/listen.cc
  cli/log.cc
  cli/login.cc
  cli/lsp.cc
  cli/output.cc
  cli/pins.cc
  cli/replay.cc
  cli/run.cc
  cli/run_gate.cc
  cli/sandbox_report.cc
  cli/serve.cc
  cli/suggest.cc
  cli/tools.cc
  cli/translate.cc
  cli/trust.cc
  cli/wrapped_server.cc
  cli/wrapped_tools.cc
  history/past_calls.cc
  history/past_files.cc
  history/replayer.cc
  history/rule_choice.cc
  history/rule_text.cc
  history/suggestions.cc
  lsp/draft_context.cc
  lsp/editor_prompts.cc
  lsp/file_uris.cc
  lsp/framed_transport.cc
  lsp/language_server.cc
  lsp/panel.cc
  lsp/panel_calls.cc
  lsp/panel_edits.cc
  lsp/panel_tools.cc
  lsp/plain_message.cc
  lsp/policy_completion.cc
  lsp/policy_documents.cc
  lsp/policy_hover.cc
  lsp/text_positions.cc
  manual/completions.cc
  manual/man_pages.cc
  manual/manual.cc
  manual/policy_schema.cc)
target_link_libraries(toolgate_commands PUBLIC toolgate_gate PRIVATE dep::dtl dep::re2)

toolgate_unity(toolgate_commands)
toolgate_unity(toolgate_gate)
toolgate_unity(toolgate_tools)

add_executable(toolgate cli/command_line.cc cli/main.cc)
target_link_libraries(toolgate PRIVATE toolgate_commands dep::cli11)
if(NOT TOOLGATE_SANITIZE)
  target_link_options(toolgate PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,pack-relative-relocs)
endif()
# No call passes through these, so they are optimised less, and compile sooner.
target_compile_options(toolgate_commands PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(toolgate PRIVATE $<$<CONFIG:Release>:-O1>)
