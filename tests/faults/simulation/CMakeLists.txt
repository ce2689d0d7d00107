repool_test(simulation repool_fakes)
target_compile_options(simulation_test PRIVATE $<$<CONFIG:Release>:-O1>)
