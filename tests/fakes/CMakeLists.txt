repool_library(fakes PUBLIC repool_apply repool_harness)
