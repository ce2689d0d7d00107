repool_test(diff repool_fakes)
