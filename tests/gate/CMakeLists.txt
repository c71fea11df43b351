toolgate_test(gate audit_test.cc private_home_test.cc prompt_test.cc server_command_test.cc store_test.cc)
