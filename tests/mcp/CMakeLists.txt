toolgate_test(mcp peer_test.cc)
