find_package(doctest REQUIRED)

add_custom_target(tests)
# Optimising the tests themselves would only make the build slower.
add_compile_options(-O0)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
