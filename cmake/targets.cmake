add_library(repool_options INTERFACE)
target_include_directories(repool_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
# Designated initialisers leave fields at their defaults on purpose.
target_compile_options(repool_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow=local -Wconversion -Wno-missing-field-initializers)
if(REPOOL_SANITIZE)
  target_compile_options(repool_options INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(repool_options INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(repool_options INTERFACE -fsanitize=address,undefined)
endif()

# repool_library(NAME [PUBLIC targets...] [PRIVATE targets...]) makes repool_NAME of this folder's sources.
function(repool_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(repool_${name} STATIC ${sources})
  target_link_libraries(repool_${name} PUBLIC repool_options ${ARGN})
endfunction()

# repool_test(NAME targets...) makes one doctest program, NAME_test, of this folder's sources.
function(repool_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE repool_harness ${ARGN})
  add_dependencies(tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()
