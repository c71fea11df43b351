add_library(toolgate_identity STATIC definition.cc identity.cc wire_names.cc)
target_link_libraries(toolgate_identity PUBLIC toolgate_base)
toolgate_unity(toolgate_identity)
