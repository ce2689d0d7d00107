repool_library(sandbox PUBLIC repool_kube repool_etcd PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json)

# The sandbox looks for the binaries where scripts/setup-kubernetes puts them.
set(pin ${PROJECT_SOURCE_DIR}/scripts/kubernetes-pin)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pin})
file(STRINGS ${pin} settings REGEX "^KUBERNETES_[A-Z]+=")
foreach(setting IN LISTS settings)
  string(REGEX MATCH "^([A-Z_]+)=(.*)$" setting "${setting}")
  set(name ${CMAKE_MATCH_1})
  string(CONFIGURE "${CMAKE_MATCH_2}" ${name})
  target_compile_definitions(repool_sandbox PRIVATE REPOOL_${name}="${${name}}")
endforeach()
