toolgate_test(gate audit_test.cc credentials_test.cc oauth_test.cc private_home_test.cc prompt_test.cc server_command_test.cc store_test.cc
  translation/agent_models.cc translation/translation_test.cc ../ruleset/world.cc)
toolgate_test(tools file_search_test.cc file_tools_test.cc html_text_test.cc)
target_link_libraries(gate_test PRIVATE toolgate_commands dep::re2)
