# The Debian package, which `cpack` makes of what install.cmake installs.
set(REPOOL_MAINTAINER "repool maintainers <maintainers@repool.invalid>" CACHE STRING "Who answers for the .deb")

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${REPOOL_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GitOps reconciler for Kubernetes node pools")
set(CPACK_PACKAGE_DESCRIPTION [[
repool keeps the node pools of a Kubernetes cluster equal to a manifest in
Git. It shows the plan, creates the new machines, drains the old ones and
commits the status back, with no management cluster and no database.

It is also a kubectl plugin, which checks and drains the nodes of any cluster.]])
set(CPACK_REPOOL_VERSION_DATE ${REPOOL_VERSION_DATE})
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debianise.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# docs/how-to/install.md says what each is for.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, git, openssh-client, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "age, curl")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, gpg, kubectl | kubernetes-client, tofu")
include(CPack)
