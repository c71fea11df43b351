add_library(toolgate_ruleset STATIC
  call_judge.cc
  condition.cc
  decision.cc
  defaults.cc
  document.cc
  glob.cc
  glob_index.cc
  guards.cc
  launchers.cc
  lint.cc
  path.cc
  path_index.cc
  path_judge.cc
  pattern.cc
  pattern_index.cc
  policy.cc
  policy_file.cc
  presets.cc
  reader.cc
  rule_pool.cc
  rule_reader.cc
  rulebook.cc
  sandbox_reader.cc
  sandbox_settings.cc
  servers.cc)
target_link_libraries(toolgate_ruleset PUBLIC toolgate_identity PRIVATE dep::re2 dep::toml)
