foreach(name IN ITEMS machines main network recovery variables)
  repool_embed(repool_providers_opentofu aws_${name}_tf ${PROJECT_SOURCE_DIR}/modules/aws/${name}.tf)
endforeach()
