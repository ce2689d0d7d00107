add_subdirectory(stand_ins)
repool_test(forge repool_forge_stand_ins repool_gitea_fixture)

file(GLOB workflows CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/ci/github/*.yaml)
add_test(NAME workflows COMMAND actionlint ${workflows})
