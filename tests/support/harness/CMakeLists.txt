repool_library(harness PUBLIC doctest::doctest repool_model)
target_compile_definitions(repool_harness PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS REPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
