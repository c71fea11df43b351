add_library(toolgate_sandbox STATIC
  access_map.cc
  broker/broker.cc
  broker/credential.cc
  broker/dial.cc
  broker/dns.cc
  broker/relay.cc
  broker/socks.cc
  capabilities.cc
  compile.cc
  essentials.cc
  file_plan.cc
  graft.cc
  layout.cc
  linux/confine.cc
  linux/control.cc
  linux/keeper.cc
  linux/landlock.cc
  linux/machine.cc
  linux/mounts.cc
  linux/namespaces.cc
  linux/scenarios.cc
  linux/seccomp.cc
  path_rules.cc
  plan.cc
  process.cc
  survey.cc
  verify.cc)
target_link_libraries(toolgate_sandbox
  PUBLIC toolgate_ruleset
  PRIVATE dep::seccomp)
toolgate_unity(toolgate_sandbox)
