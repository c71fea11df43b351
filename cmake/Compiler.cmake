# The language level, warnings and hardening that every target shares.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GLIBCXX_ASSERTIONS TOOLGATE_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion
  -Wno-missing-field-initializers # Designated initializers leave members at their defaults.
  -fstack-protector-strong -fno-plt -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,-z,relro,-z,now)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC bug 105329: false alarms in std::string.
endif()

if(TOOLGATE_WERROR)
  add_compile_options(-Werror)
endif()
if(TOOLGATE_SANITIZE)
  add_compile_options(-fsanitize=${TOOLGATE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TOOLGATE_SANITIZE})
endif()
