toolgate_test(sandbox broker_test.cc capabilities_test.cc compile_test.cc verify_test.cc)
# The real disk is the gate's, and the one in memory the rules' tests'.
target_link_libraries(sandbox_test PRIVATE toolgate_gate test_world)
