add_library(test_world STATIC world.cc)
target_link_libraries(test_world PUBLIC toolgate_ruleset GTest::gtest)

toolgate_test(ruleset
  address_test.cc
  agent_tools_test.cc
  bash_test.cc
  commands_test.cc
  decoy_runs.cc
  glob_test.cc
  habits_test.cc
  layers_test.cc
  lint_test.cc
  option_forms.cc
  paths_test.cc
  plugins_test.cc
  policy_edit_test.cc
  policy_file_test.cc
  programs_test.cc
  specification.cc
  specification_test.cc
  tools_test.cc)
target_link_libraries(ruleset_test PRIVATE test_world)
