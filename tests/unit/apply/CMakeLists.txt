repool_test(apply repool_fakes)
