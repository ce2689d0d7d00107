# What `cmake --install` puts where. The program reads none of these files: all that it needs is compiled in.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR}/repool)

# install_link(FOLDER NAME TARGET) installs the symbolic link FOLDER/NAME.
function(install_link folder name target)
  set(link ${PROJECT_BINARY_DIR}/generated/links/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/links)
  file(CREATE_LINK ${target} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${folder})
endfunction()

install(TARGETS repool)
install(FILES ${PROJECT_BINARY_DIR}/repool.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(name IN ITEMS kubectl-repool kubectl_complete-repool)
  install_link(${CMAKE_INSTALL_BINDIR} ${name} repool)
  install_link(${CMAKE_INSTALL_MANDIR}/man1 ${name}.1 repool.1)
endforeach()

install(FILES src/cli/usage/shells/repool.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME repool)
install(FILES src/cli/usage/shells/repool.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES src/cli/usage/shells/repool.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _repool)

# Not with the checkout's modes, which follow the umask of whoever cloned it.
install(DIRECTORY examples modules schema DESTINATION ${data}
  REGEX "/examples/gates/postgresql/(gate|server)$"
  PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(PROGRAMS scripts/demo scripts/setup-kubernetes DESTINATION ${data}/scripts)
install(FILES scripts/kubernetes-pin scripts/setup-common DESTINATION ${data}/scripts)

install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# Some systems leave the documentation's folder out, so these lie elsewhere, and the manual's links still work.
file(RELATIVE_PATH data_from_manual ${CMAKE_INSTALL_FULL_DOCDIR} ${CMAKE_INSTALL_FULL_DATADIR}/repool)
foreach(name IN ITEMS examples modules schema scripts)
  install_link(${CMAKE_INSTALL_DOCDIR} ${name} ${data_from_manual}/${name})
endforeach()
