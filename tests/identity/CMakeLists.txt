toolgate_test(identity identity_test.cc)
