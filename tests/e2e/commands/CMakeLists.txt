# These run the optimised program only.
if(REPOOL_SANITIZE)
  return()
endif()

repool_test(e2e repool_cli repool_sandbox_fixture repool_gitea_fixture repool_forge_stand_ins repool_hcloud_stand_in
  repool_opentofu_fixture repool_test_servers valijson)
target_compile_definitions(e2e_test PRIVATE REPOOL_PROGRAM="$<TARGET_FILE:repool>")
add_dependencies(e2e_test repool)
