toolgate_test(gate audit_test.cc oauth_test.cc private_home_test.cc prompt_test.cc server_command_test.cc store_test.cc)
toolgate_test(tools file_search_test.cc file_tools_test.cc html_text_test.cc)
