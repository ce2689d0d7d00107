repool_test(secrets repool_secrets repool_diff repool_git_status repool_manifest
            repool_support_http repool_support_process json)

# The tests of the commands run the optimised program only.
if(NOT REPOOL_SANITIZE)
  target_compile_definitions(secrets_test PRIVATE REPOOL_PROGRAM="$<TARGET_FILE:repool>")
  add_dependencies(secrets_test repool)
endif()
