repool_library(apply PUBLIC repool_diff)
