file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(repool ${sources})
target_compile_definitions(repool PRIVATE REPOOL_VERSION="${PROJECT_VERSION}")
target_link_libraries(repool PRIVATE
  repool_apply repool_forge repool_git repool_hetzner repool_hosts repool_kube repool_manifest repool_opentofu
  repool_report repool_sandbox repool_secrets CLI11::CLI11)
