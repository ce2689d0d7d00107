repool_library(fakes PUBLIC repool_apply_dispatch repool_harness)
# The simulation spends much of its time here.
target_compile_options(repool_fakes PRIVATE $<$<CONFIG:Release>:-O1>)
