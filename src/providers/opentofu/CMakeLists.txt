include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

repool_library(opentofu PUBLIC repool_providers PRIVATE repool_support nlohmann_json::nlohmann_json)

foreach(name IN ITEMS machines main network recovery variables)
  repool_embed(repool_opentofu aws_${name}_tf ${PROJECT_SOURCE_DIR}/modules/aws/${name}.tf)
endforeach()
